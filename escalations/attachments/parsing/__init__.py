"""Parse `attachments`, `links` and `trace_id`. Callers once sent them as unknown fields, so none causes an error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from escalations.attachments.parsing.files import NewAttachment, mask_unstored, parse_attachment
from escalations.attachments.parsing.items import MAX_ITEMS, parse_items
from escalations.attachments.parsing.links import NewLink, as_link_items, parse_link
from escalations.attachments.parsing.traces import parse_trace_id
from escalations.lib.json.fields import Fields

__all__ = ["MAX_ITEMS", "Attached", "AttachedParser"]


@dataclass(frozen=True, slots=True)
class Attached:
    """What came with a report, or with one of its earlier attempts. It is already redacted."""

    attachments: list[NewAttachment]
    links: list[NewLink]
    trace_id: str | None


class AttachedParser:
    """Parses one report and its earlier attempts, which share the limits."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._room_for_attachments = MAX_ITEMS
        self._room_for_links = MAX_ITEMS

    def parse(self, fields: Fields) -> Attached:
        attachments = parse_items(
            fields,
            "attachments",
            fields.get("attachments"),
            partial(parse_attachment, secrets=self._secrets),
            room=self._room_for_attachments,
            mask_kept=partial(mask_unstored, secrets=self._secrets),
        )
        links = parse_items(
            fields,
            "links",
            as_link_items(fields.get("links")),
            partial(parse_link, secrets=self._secrets),
            room=self._room_for_links,
        )
        self._room_for_attachments -= len(attachments)
        self._room_for_links -= len(links)
        return Attached(attachments, links, parse_trace_id(fields))
