import copy
import itertools

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalations.triage import REASONS, assess, judge, summarise
from escalations.triage.types import AttemptInput, Limits, Round
from tests.triage.helpers import AMBIGUOUS, PERMANENT, TRANSIENT, VALIDATION, add_to_round, verdict

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=[HealthCheck.too_slow]
)

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a \n\x00é\ud800{", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=3,
)
briefs = st.fixed_dictionaries({"task": values}, optional=dict.fromkeys(["context", "goal_anchor", "call"], values))
failed_results = st.fixed_dictionaries(
    {"status": st.sampled_from(["failed", "partial", "blocked", None])},
    optional=dict.fromkeys(["completed", "reason"], values),
)
errors = st.builds(
    lambda error, phase: {**error, "phase": phase},
    st.sampled_from([TRANSIENT, VALIDATION, PERMANENT, AMBIGUOUS]),
    st.sampled_from(["api", "tool", None]),
)
operations = st.fixed_dictionaries(
    {"name": st.sampled_from("abcdefgh"), "has_alternative": st.booleans(), "idempotent": st.booleans()}
)
unsafe_writes = st.fixed_dictionaries({"name": st.just("pay"), "effect": st.sampled_from(["write", "destructive"])})
limits = st.builds(Limits, loop_length=st.integers(2, 10), attempt_cap=st.integers(1, 12))


def failures(operation):
    common = {"brief": briefs, "operation": operation, "retry_budget": st.integers(0, 1000)}
    return st.builds(AttemptInput, error=errors, **common) | st.builds(
        AttemptInput, result=failed_results, error=st.none() | errors, **common
    )


any_failure = failures(st.none() | operations)


@seeded
@given(st.lists(any_failure, min_size=1, max_size=5), limits)
def test_no_sequence_of_failures_retries_for_ever(reports, limits):
    round = Round()
    actions = []
    for report in itertools.islice(itertools.cycle(reports), limits.attempt_cap):
        actions.append(judge(report, assess(report), round, limits).action)
        round = add_to_round(round, report)
    assert actions[-1] == "escalate"


@seeded
@given(any_failure)
def test_triage_is_deterministic_and_does_not_modify_the_report(report):
    before = copy.deepcopy(report)
    assert verdict(report) == verdict(report)
    assert repr(report) == repr(before)


@seeded
@given(st.lists(any_failure, max_size=2), failures(unsafe_writes), limits)
def test_a_write_that_is_not_idempotent_never_gets_a_plain_retry(earlier, write, limits):
    assert verdict(*earlier, write, limits=limits).action != "retry"


@seeded
@given(any_failure, st.sampled_from(list(REASONS)), st.sampled_from(["failure", "question", "approval"]))
def test_any_report_has_a_summary_of_one_short_line(report, reason, kind):
    line = summarise(report, assess(report), Round(), reason=reason, kind=kind).line
    assert 0 < len(line) <= 200
    assert "\n" not in line
