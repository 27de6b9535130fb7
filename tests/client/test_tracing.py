"""The trace that the client adds to a report, with real OpenTelemetry spans."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider

from agency_client import Decision
from agency_client.testing import FakeAgency, FakeAsyncAgency


@pytest.fixture
def tracer(monkeypatch):
    provider = TracerProvider(shutdown_on_exit=False)
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)  # The real one can be set only once.
    yield provider.get_tracer("tests")
    assert provider.force_flush()


def current():
    return trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)


def traces(agency):
    return [report.get("trace_id") for report in agency.reports]


def test_every_kind_of_report_has_the_current_trace(tracer):
    agency = FakeAgency()
    with tracer.start_as_current_span("job"):
        agency.escalate("A")
        agency.ask("B?")
        agency.request_approval("c")
        agency.handle("D", error="Failed")
        agency.run("E", lambda brief: agency.check_in(1))
        assert traces(agency) == [current()] * 6


def test_the_callers_trace_comes_first_and_may_be_a_number(tracer):
    agency = FakeAgency()
    with tracer.start_as_current_span("job"):
        agency.ask("A?", trace_id="ab" * 16)
        agency.run("B", len, trace_id=int("0c" * 16, 16))
    assert traces(agency) == ["ab" * 16, "0c" * 16]


def test_there_is_no_trace_without_a_span_or_without_opentelemetry(monkeypatch):
    agency = FakeAgency()
    agency.run("A", len)
    monkeypatch.delitem(sys.modules, "opentelemetry.trace")
    agency.run("B", len)
    assert not any("trace_id" in report for report in agency.reports)
    assert "opentelemetry.trace" not in sys.modules


def test_each_attempt_has_the_trace_of_the_span_that_failed_inside_it(tracer):
    expected = []

    @tracer.start_as_current_span("step")
    def step():
        expected.append(current())
        raise TimeoutError

    def work(brief):
        try:
            step()
        finally:
            tracer.start_span("clean up").end()

    agency = FakeAgency([Decision.resolve()], verdicts=["retry"])
    agency.run("A", work)
    assert traces(agency) == expected
    assert len(set(expected)) == 2


def test_a_run_inside_a_span_leaves_the_provider_alone(tracer, monkeypatch):
    added = []
    monkeypatch.setattr(TracerProvider, "add_span_processor", lambda _, processor: added.append(processor))
    with tracer.start_as_current_span("job"):
        FakeAgency().run("A", len)
    assert added == []
    for brief in "BC":
        FakeAgency().run(brief, len)
    assert len(added) == 1


def test_a_span_that_cannot_be_read_does_not_fail_the_work(tracer, monkeypatch):
    monkeypatch.delattr(ReadableSpan, "status")
    assert FakeAgency().run("A", lambda brief: tracer.start_span("step").end() or "done").result == "done"


def test_runs_in_threads_keep_their_own_traces(tracer):
    def run(name):
        agency = FakeAgency()
        done = agency.run(name, tracer.start_as_current_span(name)(lambda brief: current()))
        return traces(agency) == [done.result]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, "abcdefgh"))


def test_concurrent_async_runs_keep_their_own_traces(tracer):
    agency = FakeAsyncAgency()

    async def inner(brief):
        with tracer.start_as_current_span("inner"):
            await asyncio.sleep(0)
            return current()

    async def outer():
        with tracer.start_as_current_span("outer"):
            return await agency.run("D", lambda brief: current())

    async def main():
        in_thread = tracer.start_as_current_span("thread")(lambda brief: current())
        return await asyncio.gather(agency.run("A", inner), agency.run("B", inner), agency.run("C", in_thread), outer())

    expected = {done.task_id: done.result for done in asyncio.run(main())}
    assert {report["task_id"]: report["trace_id"] for report in agency.reports} == expected
    assert len(set(expected.values())) == 4
