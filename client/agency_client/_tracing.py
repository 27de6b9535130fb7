"""Find the OpenTelemetry trace of a report. Only a program that has imported OpenTelemetry can have one."""

import sys
from contextlib import suppress
from functools import cache
from typing import Any

from ._attempt import CURRENT_ATTEMPT
from ._json import encode


def trace_id_for(given: Any) -> Any:
    """Return the caller's trace id, or else the current span's, or else that of a span that ended in this attempt."""
    if isinstance(given, int) and 64 < given.bit_length() <= 128:  # As OpenTelemetry itself holds it.
        return f"{given:032x}"
    if (document := encode(given)) not in (None, ""):
        return document
    attempt = CURRENT_ATTEMPT.get()
    return _current_trace_id() or (attempt._ended_trace_id if attempt else None)


def _current_trace_id() -> str | None:
    with suppress(Exception):  # Not imported, or broken.
        return _trace_id_of(sys.modules["opentelemetry.trace"].get_current_span())
    return None


def _trace_id_of(span: Any) -> str | None:
    context = span.get_span_context()
    return f"{context.trace_id:032x}" if context.is_valid else None


def watch_spans() -> None:
    """Have the global tracer provider tell each attempt of its spans, which end before the attempt is reported."""
    if _current_trace_id():  # They will share the trace of the span around them.
        return
    with suppress(Exception):
        sdk = sys.modules["opentelemetry.sdk.trace"]
        provider = sys.modules["opentelemetry.trace"].get_tracer_provider()
        if isinstance(provider, sdk.TracerProvider):
            _add_processor(sdk, provider)


@cache
def _add_processor(sdk: Any, provider: Any) -> None:
    methods = {"on_end": lambda _, span: _note_span(span), "force_flush": lambda *_, **__: True}
    processor = type("AgencySpanProcessor", (sdk.SpanProcessor,), methods)()
    # The SDK's own method, because a subclass's may remove its default exporter.
    sdk.TracerProvider.add_span_processor(provider, processor)


def _note_span(span: Any) -> None:
    """Keep the trace of the attempt's last failed span, or of its last span if none failed."""
    attempt = CURRENT_ATTEMPT.get()
    with suppress(Exception):  # The SDK would raise it in the code that ended the span.
        if attempt and not (span.status.is_ok and attempt._has_failed_span):
            attempt._ended_trace_id = _trace_id_of(span)
            attempt._has_failed_span = not span.status.is_ok
