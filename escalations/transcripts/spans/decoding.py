"""Decodes spans and log records from OTLP JSON, the SDKs' own JSON, and the exports of Jaeger and Phoenix."""

from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

from escalations.transcripts.types import Json
from escalations.transcripts.values import as_list, as_object, first, get_str, is_same, maybe_json, without

_CONTAINERS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "spans", "logRecords", "log_records"),
)
_SPAN_IDS = ("spanId", "span_id", "spanID")
_SPAN_MARKS = ("attributes", "startTimeUnixNano", "timeUnixNano", "operationName", "eventName")
_ERROR_CODES = ("2", "ERROR", "STATUS_CODE_ERROR")
# Some exports nest the attributes instead of joining their names with dots.
_NAMESPACES = frozenset(
    (
        *("gen_ai", "gen_ai.input", "gen_ai.output", "gen_ai.operation", "gen_ai.tool", "gen_ai.tool.call"),
        *("llm", "input", "output", "tool", "openinference", "openinference.span"),
    )
)
_MAX_DEPTH = 30


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    fields: Json


@dataclass(slots=True, eq=False)
class Span:
    name: str
    key: tuple[str, str]
    """The ids of its trace and of itself."""
    parent_id: str = ""
    start: str = ""
    """Sorts in order of time."""
    attributes: Json = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    failed: bool = False
    status_message: str = ""
    children: list["Span"] = field(default_factory=list)


def is_record(entry: Any) -> bool:
    """Whether an entry is a span or a log record."""
    if not isinstance(entry, dict) or "role" in entry or "content" in entry:
        return False
    if "attributes" in entry and ("name" in entry or "body" in entry):
        return isinstance(entry["attributes"], dict | list)
    if "eventName" in entry and "body" in entry:
        return True
    return not entry.keys().isdisjoint(_SPAN_IDS) and not entry.keys().isdisjoint(_SPAN_MARKS)


def find_records(value: Json, depth: int = 0) -> list[Any]:
    """Return the spans and log records in an export, with anything unknown among them."""
    if is_record(value):
        return [value]
    found = []
    for key in _CONTAINERS if depth < 4 else ():
        for item in map(maybe_json, as_list(value.get(key))):
            found += find_records(as_object(item), depth + 1) or ([item] if key in _CONTAINERS[-3:] else [])
    return found if any(map(is_record, found)) else []


def decode(records: list[Json]) -> list[Span]:
    """Return the spans, each with its log records among its events. Records without a span get one."""
    spans = []
    sent: dict[tuple[str, str], Json] = {}
    for record in filterfalse(_is_log, records):
        key = _key(record)
        if not key[1] or not is_same(sent.get(key), record):  # An exporter that retries sends a span twice.
            sent[key] = record
            spans.append(_decode_span(record))
    by_key = {span.key: span for span in spans if span.key[1]}
    for record in filter(_is_log, records):
        key = _key(record)
        event = _decode_event(record)
        if key not in by_key:
            by_key[key] = Span(event.name or "Log", key, start=_time(record))
            spans.append(by_key[key])
        by_key[key].events.append(event)
        if not key[1] and not event.name.endswith(".message"):  # Without ids, a reply ends the model's call.
            del by_key[key]
    return spans


def _is_log(record: Json) -> bool:
    if "body" in record or record.keys().isdisjoint(("name", "operationName", "startTimeUnixNano")):
        return True
    # A span's event, sent by itself.
    return get_str(record, "name").startswith("gen_ai.") and get_str(record, "name").endswith((".message", ".choice"))


def _decode_span(record: Json) -> Span:
    attributes = _attributes(first(record, "attributes", "tags"))
    if "span_kind" in record:  # Phoenix
        attributes.setdefault("openinference.span.kind", record["span_kind"])
    status = as_object(record.get("status"))
    code = get_str(status, "code", "status_code") or get_str(record, "status_code", "status")
    code = code or get_str(attributes, "otel.status_code")
    parent = as_object(first(record, "parentSpanContext") or (as_list(record.get("references")) or [None])[0])
    return Span(
        name=get_str(record, "name", "operationName"),
        key=_key(record),
        parent_id=get_str(record, "parentSpanId", "parent_span_id", "parent_id", "parentId")
        or get_str(parent, *_SPAN_IDS),
        start=_time(record),
        attributes=attributes,
        events=[_decode_event(as_object(event)) for event in as_list(first(record, "events", "logs"))],
        failed=code.upper() in _ERROR_CODES or attributes.get("error") is True or bool(attributes.get("error.type")),
        status_message=get_str(status, "message", "description")
        or get_str(record, "status_message")
        or get_str(attributes, "otel.status_description"),
    )


def _decode_event(record: Json) -> Event:
    attributes = _attributes(first(record, "attributes", "fields"))
    name = get_str(record, "name", "eventName", "event_name") or get_str(
        attributes, "event.name", "otel.event.name", "event"
    )
    body = maybe_json(_value(record.get("body"), 0) or attributes.get("gen_ai.event.content"))
    if get_str(record, "severityText", "severity_text").upper() in ("ERROR", "FATAL"):
        name = name or "exception"
    return Event(name, attributes | (body if isinstance(body, dict) else without({"content": body})))


def _key(record: Json) -> tuple[str, str]:
    ids = as_object(first(record, "context", "spanContext")) or record
    return get_str(ids, "traceId", "trace_id", "traceID"), get_str(ids, *_SPAN_IDS) or get_str(record, "id")


def _time(record: Json) -> str:
    time = first(
        record, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timeUnixNano", "timestamp"
    )
    # A number or a date, or JavaScript's pair of seconds and nanoseconds.
    pieces = (f"{piece:.9f}" if isinstance(piece, float) else piece for piece in as_list(time)[:2])
    return "".join(str(piece).zfill(32) for piece in pieces if isinstance(piece, str | int))


def _attributes(value: Any) -> Json:
    attributes = dict(value) if isinstance(value, dict) else _pairs(value, 0)
    for name in sorted(_NAMESPACES):
        if isinstance(attributes.get(name), dict):
            attributes |= {f"{name}.{key}": item for key, item in attributes.pop(name).items()}
    return attributes


def _pairs(value: Any, depth: int) -> Json:
    return {get_str(pair, "key"): _value(pair.get("value"), depth + 1) for pair in map(as_object, as_list(value))}


def _value(value: Any, depth: int) -> Any:
    """Unwrap OTLP's `{"stringValue": "a"}` and the like."""
    if not isinstance(value, dict) or len(value) != 1 or depth > _MAX_DEPTH:
        return value
    [(kind, inner)] = value.items()
    if kind in ("arrayValue", "array_value"):
        return [_value(item, depth + 1) for item in as_list(as_object(inner).get("values"))]
    if kind in ("kvlistValue", "kvlist_value"):
        return _pairs(as_object(inner).get("values"), depth)
    if kind in ("intValue", "int_value") and isinstance(inner, str) and inner[:20].removeprefix("-").isdecimal():
        return int(inner[:20])
    return inner if kind.endswith(("Value", "_value")) else value
