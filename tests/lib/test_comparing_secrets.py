import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalations.lib.redaction import MASK, changes_secret, redact


def login(user, password):
    return {"user": user, "password": password}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("password=old1 run", "password=new2 run --all"),
        ("password=one1 pwd=two2", "password=two2 pwd=one1 --all"),
        ("run", "password=new2 run"),
        ({"password": 1234}, {"password": "1234"}),
        ({"password": "old1"}, {"password": MASK}),
        ({"password": "old1"}, {"secret": "new2"}),
        ({"password=old1": 1}, {"password=new2": 2}),
        ({"secrets": ["one1", "two2"]}, {"secrets": ["two2", "one1"]}),
        ([login("ann", "one1"), login("bob", "two2")], [login("bob", "one1"), login("ann", "two2")]),
        ({"password": "one1", "secret": "two2"}, {"secret": "one1", "password": "two2", "error": MASK}),
    ],
)
def test_a_secret_that_is_replaced_added_or_swapped_is_a_change(old, new):
    assert changes_secret(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("password=old1 run", "sudo password=old1 run --all"),
        ("password=old1 run", "run"),
        ({"password": "old1"}, {"secret": "old1"}),
        ([login("ann", "one1"), login("bob", "two2")], [login("bob", "two2"), login("ann", "one1")]),
        ([login("ann", "one1"), login("bob", "two2")], [login("bob", "two2")]),
        # A retry's brief quotes the last error, which was stored redacted.
        ({}, {"error": f"password={MASK}"}),
        ({"password": "one1", "secret": "two2"}, {"secret": "two2", "password": "one1", "error": f"bad {MASK}"}),
    ],
)
def test_an_edit_that_the_masked_documents_show_in_full_is_not(old, new):
    assert not changes_secret(old, new)


TEXT = st.lists(st.sampled_from(["password=", "x9", "y8", " ", '"', MASK]), max_size=5).map("".join)
DOCUMENTS = st.recursive(
    TEXT | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.just("password"), inner, max_size=3),
    max_leaves=5,
)


@given(DOCUMENTS, DOCUMENTS)
def test_any_two_documents_can_be_compared_and_no_difference_goes_unreported(old, new):
    assert not changes_secret(old, old)
    assert changes_secret(old, new) or redact(old) != redact(new) or old == new
