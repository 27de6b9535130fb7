"""An approval's call, and what its approvers are voting on. Each is shown whole or not at all."""

import re
from typing import Any

from django.template.defaultfilters import pluralize

from escalations.approvals.queries import Standing
from escalations.cases.briefs import get_call, is_same_call
from escalations.lib.invisible import MARKER, mark_json
from escalations.lib.json import codec
from escalations.lib.redaction import MASK, CommandView, changes_secret
from escalations.models import Action, Escalation
from escalations.slack import blocks
from escalations.slack.blocks import Block

_MAX_MASKED = 20_000  # Anything longer is unlikely to fit, and is slow to mask.
_SPACES = re.compile(r"(?<=\S) {2,}")  # Inside a string, as opposed to the JSON's own indentation.


def show_proposal(escalation: Escalation, standing: Standing | None) -> list[Block] | None:
    """Everything that an approver would agree to, or None if any of it doesn't fit."""
    asked = escalation.brief.content
    proposal = standing.proposal if standing and not standing.is_as_asked else None
    brief = proposal.brief.content if proposal and proposal.brief else asked
    label = "The call"
    if not is_same_call(asked, brief):
        label = "The call, as an approver edited it"
        if changes_secret(asked, brief):
            label += ". A masked value was changed"
    call = get_call(brief)
    parts = [_show(label, call) if call else None]
    if proposal and proposal.action == Action.RESOLVE:
        parts.append(_show("The proposed answer, in the tool’s place", proposal.result))
    if proposal and proposal.message:
        parts.append(_show("The proposed message to the agent", proposal.message))
    return None if None in parts else [block for part in parts for block in part or ()]


def describe_votes(standing: Standing) -> str:
    verb = "Approved" if standing.proposal.action == Action.RESUBMIT else "Agreed to"
    voters = ", ".join(vote.voter_name for vote in standing.votes)
    lines = [f"{verb} by {voters}."] if voters else []
    if standing.problem:
        lines.append(standing.problem)
    else:
        count = f"{standing.missing} {'more ' if voters else ''}approval{pluralize(standing.missing)}"
        people = "any operator" if standing.approvers is None else ", ".join(user.username for user in standing.needed)
        lines.append(f"Needs {count}, from {people}.")
    return "\n".join(lines)


def _show(label: str, value: Any) -> list[Block] | None:
    """As JSON, so that no value can pass for another argument."""
    if len(codec.dumps(value)) > _MAX_MASKED:
        return None
    view = CommandView(value)
    text = codec.dumps(mark_json(view.shown), indent=2)
    # Slack may collapse a run of spaces. The call's own no-break spaces have become markers, so this is unambiguous.
    text = _SPACES.sub(lambda spaces: "\N{NO-BREAK SPACE}" * len(spaces[0]), text)
    if not (section := blocks.whole_section(text)):
        return None
    caveats = _caveats(view, text)
    is_noteworthy = isinstance(value, dict) or view.mask_count or len(caveats) > 1
    return [blocks.context(f"{label}:"), section, *([blocks.context(" ".join(caveats))] if is_noteworthy else [])]


def _caveats(view: CommandView, text: str) -> list[str]:
    masks = view.mask_count
    caveats = [f"{masks:,} value{pluralize(masks, ' is,s are')} masked." if masks else "No value is masked."]
    if commands := len(view.commands):
        holds = pluralize(masks, "It holds,They hold")
        caveats.append(f"⚠ {holds} {commands:,} shell command{pluralize(commands)}, shown next to {MASK}.")
    if suspects := view.suspect_lengths:
        which = "A masked value of" if len(suspects) == 1 else f"{len(suspects):,} masked values of up to"
        caveats.append(
            f"⚠ {which} {max(suspects):,} character{pluralize(max(suspects))} could hide a whole command. "
            f"{pluralize(len(suspects), 'It holds,They hold')} shell characters such as ; | & > or a line break."
        )
    elif view.has_shell_characters:
        other = "other " if commands else ""
        caveats.append(f"⚠ A masked value holds {other}shell characters, such as a space or a quote.")
    if MARKER.search(text):
        caveats.append("⚠ It has invisible or unusual characters, shown as ⟦U+…⟧.")
    return caveats
