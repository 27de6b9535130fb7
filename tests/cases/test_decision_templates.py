from hypothesis import given, settings
from hypothesis import strategies as st

from escalations.cases.decision_templates import DecisionTemplate, template_from_amendment
from escalations.cases.decisions import DecisionInput
from escalations.lib.json import codec
from escalations.lib.json.patch import merge_patch
from escalations.lib.redaction import redact

KEYS = st.sampled_from(["password", "name", "value", "constraints", "context", "Authorization"])
LEAVES = st.sampled_from(["api_key", "plain", "postgres://app:s3cr3t-word@db", "--password", "", "[REDACTED]", 7, True])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=6
)
BRIEFS = st.dictionaries(KEYS, VALUES, max_size=3)


quickly = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def stored(old, new):
    return DecisionTemplate.from_json(
        codec.loads(codec.dumps(template_from_amendment(DecisionInput("resubmit"), old, new).to_json()))
    )


@quickly
@given(BRIEFS, BRIEFS)
def test_a_generalised_amendment_makes_the_same_change_to_its_own_brief(old, new):
    template = stored(old, new)
    assert redact(merge_patch(old, template.for_brief(old).patch or {})) == redact(new)


@quickly
@given(BRIEFS, BRIEFS)
def test_the_masked_form_shows_no_secret(old, new):
    assert "s3cr3t-word" not in codec.dumps(stored(old, new).masked(old).to_json())


@quickly
@given(BRIEFS, VALUES)
def test_the_tasks_own_secret_is_not_kept(old, value):
    own = "postgres://app:its-own-word@db"
    template = stored(old | {"sources": [own]}, old | {"sources": [value, f"{own}/books"], "copy": {"of": own}})
    assert "its-own-word" not in codec.dumps(template.to_json())
