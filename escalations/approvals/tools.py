"""The approvers and counts that a queue's admins set by tool name."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from unicodedata import category, normalize

from escalations.models import Queue


@dataclass(frozen=True, slots=True)
class ToolApprovers:
    tool: str  # `*` stands for any text.
    approver_ids: list[int] | None  # None if any operator may approve.
    required: int

    def matches(self, name: str) -> bool:
        return fnmatchcase(fold_tool(name), fold_tool(self.tool).replace("[", "[[]").replace("?", "[?]"))


def get_tool_approvers(queue: Queue) -> list[ToolApprovers]:
    return [ToolApprovers(**each) for each in queue.tool_approvers or []]


def fold_tool(name: str) -> str:
    """Drop letter case, outer spaces and invisible characters, so that a name that looks the same is the same."""
    return "".join(each for each in normalize("NFKC", name) if category(each)[0] != "C").strip().casefold()
