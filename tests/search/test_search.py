"""Each search runs both ways, by scanning the latest cases and by the database's index, which must agree."""

from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from escalations.duties import DUTIES
from escalations.models.search import SearchDocument, StaleDocument
from escalations.search import actions as search_actions
from escalations.search import queries as search_queries
from escalations.search import texts, words
from escalations.search.actions import index_all
from escalations.search.queries import by_index
from tests.support.callers import at_once, case_path

KEY = "sk-ant-api03-" + "Qx7Lm2" * 12
CASES = {
    "reset": {"error": {"message": "read ECONNRESET", "traceback": 'File "/app/ledger_sync.py", line 7'}},
    "refund": {"brief": {"task": "Refund the duplicate charge", "context": {"order_id": 4711}}},
    "charge": {"summary": "The charge is a duplicate; two refunds are due", "labels": {"region": "Zürich"}},
    "japanese": {"summary": "請求書の同期に失敗しました"},
    "scripts": {"summary": "ОШИБКА подключения, Straße, भुगतान विफल, 결제에 실패, ชำระเงินล้มเหลว 🔥"},
    "timeout": {"error": {"type": "HTTPReadTimeout", "message": "gave up after 3 retries"}},
    "asking": {"kind": "question", "question": "Which warehouse?", "error": None},
    "job-1": {},
    "job-10": {},
}
QUERIES = {
    "econnreset": ["reset"],
    "ledger_sync.py": ["reset"],
    "LEDGER_SYNC": ["reset"],
    "sync_ledger.py": [],
    "duplicate charge": ["charge", "refund"],
    '"duplicate charge"': ["refund"],
    "“the duplicate charge”": ["refund"],
    '"duplicate charge': ["refund"],
    '"refund the duplicate order"': [],
    "refunds": ["charge", "refund"],
    "retry": ["timeout"],
    "dupl": [],
    "dupl*": ["charge", "refund"],
    "order_id 4711": ["refund"],
    "zurich": ["charge"],
    "同期": ["japanese"],
    "請求書の同期": ["japanese"],
    "失": ["japanese"],
    "期同": [],
    "ошибка": ["scripts"],
    "STRASSE": ["scripts"],
    "भुगतान": ["scripts"],
    "결제": ["scripts"],
    "ล้มเหลว": ["scripts"],
    "🔥": ["scripts"],
    "ＥＣＯＮＮＲＥＳＥＴ": ["reset"],
    "httpreadtimeout": ["timeout"],
    '"read timeout"': ["timeout"],
    "warehouse": ["asking"],
    "job-1": ["job-1"],
    "econnreset OR warehouse": [],
    "%": [],
}


def found(caller, query, **filters):
    read = [each["task_id"] for each in caller.listed(q=query, **filters)]
    with mock.patch.object(search_queries, "by_scan", by_index):
        assert [each["task_id"] for each in caller.listed(q=query, **filters)] == read, query
    return read


def test_ordinary_queries_find_what_people_expect(agent, operator):
    for task_id, report in CASES.items():
        agent.escalate(task_id=task_id, **report)
    assert {query: found(operator, query) for query in QUERIES} == QUERIES


def test_no_query_is_a_syntax_error(agent, operator):
    agent.escalate(task_id="one")
    hostile = ['"', '""', "'", "\\", "*", "a*", "(", "NOT", "a AND", "NEAR(a b)", "notes:x", "^a", "a:*", "&|!", "<->"]
    for query in [*hostile, "\0", "x\0y", "÷", "%_%", "a" * 5000, "a b " * 2000, "語" * 2000, "ﷺ", "½", "\u0301", "ﾞ"]:
        assert found(operator, query) == []
        assert operator.page("/history/", q=query).css_first("h1")
    assert found(operator, "  ") == ["one"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(max_size=30))
def test_any_text_is_found_by_itself_and_holds_no_syntax(text):
    for term in words.parse_query(text.replace("*", "")):
        assert term.needle in words.index_text([text.replace("*", "")], 10_000)
        assert all(word and all(each.isalnum() or not each.isascii() for each in word) for word in term.words)


def test_messages_results_notes_and_comments_are_found_at_once(agent, operator):
    escalation = agent.escalate(task_id="one")
    assert found(operator, "pelican") == []
    operator.pages.post(case_path(escalation) + "comment/", {"text": "Ask the pelican team"})
    assert found(operator, "pelican") == ["one"]
    operator.decide(escalation, "resolve", message="Use the mirror", note="A flaky vendor", result={"to": "Lisbon"})
    assert [found(operator, query) for query in ("mirror", "flaky", "lisbon", "mirror flaky")] == [["one"]] * 4
    assert found(operator, escalation["id"]) == ["one"]


def test_an_agents_search_never_matches_notes_or_comments(agent, operator):
    escalation = agent.escalate(task_id="one")
    operator.pages.post(case_path(escalation) + "comment/", {"text": "Ask the pelican team"})
    operator.decide(escalation, "abort", message="Use the mirror", note="A flaky vendor")
    assert found(agent, "mirror") == ["one"]
    for query in ("pelican", "flaky", "fla*", '"flaky vendor"', "mirror flaky"):
        assert found(agent, query) == []


def test_search_stays_within_what_the_caller_may_see(agent, make_agent, outsider):
    agent.escalate(task_id="one")
    assert found(outsider, "ledger") == found(make_agent("other"), "ledger") == []


def test_a_secret_is_never_indexed(agent, operator):
    brief = {"task": f"Use {KEY}", "context": {"password": "correcthorse"}}
    operator.decide(agent.escalate(brief=brief, result={"key": KEY}), "resolve", message=KEY, result={"token": KEY})
    assert found(operator, KEY) == found(operator, "correcthorse") == found(operator, "Qx7*") == []
    assert "qx7lm2" not in SearchDocument.objects.get().words


def test_both_ends_of_a_huge_error_are_found_and_the_document_stays_small(agent, operator):
    middle = " ".join(f"frame{number}" for number in range(60_000))
    brief = {"task": "Load", "dump": middle, "after": "walrus"}
    agent.escalate(task_id="one", brief=brief, error={"message": "Boom", "traceback": f"aardvark {middle} zebra"})
    assert found(operator, "aardvark zebra walrus") == ["one"]
    assert len(SearchDocument.objects.get().words) < 60_000


def test_the_attempts_before_it_and_those_that_join_it_are_found(agent, operator):
    agent.attempt("one", error="503 Service Unavailable from the albatross")
    agent.escalate(
        task_id="one", attempts=[{"error": f"Bird {'x' * (n % 50)}{n} " + "long " * 300} for n in range(150)]
    )
    agent.escalate(task_id="one", error="The kestrel is down")
    assert found(operator, "albatross kestrel xxx53") == ["one"]
    assert len(SearchDocument.objects.get().words) < 60_000


def test_an_earlier_rounds_errors_belong_to_its_own_case(agent, operator):
    first = agent.escalate(task_id="one", error="The kestrel is down")
    operator.decide(first)
    agent.escalate(task_id="one", error="The heron is down")
    assert [each["id"] for each in operator.listed(q="kestrel")] == [first["id"]]


@pytest.mark.parametrize("few", [2, 5, 100])
def test_pages_of_results_hold_each_match_once_newest_first(agent, operator, monkeypatch, few):
    monkeypatch.setattr(search_queries, "SCAN_LIMIT", few)
    monkeypatch.setattr("escalations.audit.views.history._PAGE_SIZE", 2)
    wanted = [0, 1, 2, 7, 10, 11, 12]
    for number in range(14):
        agent.escalate(task_id=f"t{number}", summary="A heron" if number in wanted else "A stork")
    page, seen = operator.page("/history/", q="heron"), []
    while True:
        seen += [each.text() for each in page.css("#results .mono")]
        if not (following := page.css_first("a[rel=next]")):
            break
        page = operator.page(following.attributes["href"])
    assert seen == [f"t{number}" for number in reversed(wanted)]


@pytest.mark.parametrize("few", [2, 100])
def test_old_matches_are_found_behind_newer_ones_that_the_filters_leave_out(agent, operator, monkeypatch, few):
    monkeypatch.setattr(search_queries, "SCAN_LIMIT", few)
    filed = [
        agent.escalate(task_id=f"t{number}", summary="A heron" if number < 6 else "A stork") for number in range(9)
    ]
    for escalation in (*filed[:2], *filed[6:]):
        operator.decide(escalation, "abort", message="No")
    assert found(operator, "heron", action="abort") == ["t1", "t0"]
    assert found(operator, "heron", until=filed[2]["created_at"], limit=200) == ["t2", "t1", "t0"]


@pytest.mark.parametrize(("word", "count"), [("stork", 11), ("heron", 1), ("pelican", 0)])
def test_a_long_case_list_can_be_searched_for_common_and_rare_words(agent, operator, monkeypatch, word, count):
    monkeypatch.setattr(search_queries, "SCAN_LIMIT", 2)
    for number in range(12):
        agent.escalate(task_id=f"t{number}", summary="A stork" if number else "A heron")
    assert len(operator.page("/", q=word).css(".case-row")) == count


def test_the_duty_indexes_the_backlog_that_a_search_leaves(agent, operator, monkeypatch):
    monkeypatch.setattr(search_actions, "_BATCHES_BEFORE_SEARCH", (1, 2))
    for number in range(5):
        agent.escalate(task_id=number)
    assert [each["task_id"] for each in operator.listed(q="revoked")] == ["4", "3", "2"]
    DUTIES["search-index"].run()
    assert len(operator.listed(q="revoked")) == 5


def test_a_search_that_runs_out_of_time_says_so_and_leaves_indexing_to_the_duty(agent, operator, monkeypatch):
    monkeypatch.setattr(search_actions, "_CPU_SECONDS_BEFORE_SEARCH", -1)
    agent.escalate()
    page = operator.get("/escalations", q="revoked").json()
    assert (page["items"], page["warnings"]) == ([], [search_actions.NOT_ALL_INDEXED])
    for path in ("/", "/history/"):
        assert search_actions.NOT_ALL_INDEXED in operator.page(path, q="revoked").text()
    DUTIES["search-index"].run()
    page = operator.get("/escalations", q="revoked").json()
    assert (len(page["items"]), page["warnings"]) == (1, [])


def test_a_backlog_is_stored_in_several_transactions(agent, operator, monkeypatch):
    monkeypatch.setattr(search_actions, "_CHARACTERS_PER_TRANSACTION", 1)
    for number in range(3):
        agent.escalate(task_id=number)
    with CaptureQueriesContext(connection) as queries:
        DUTIES["search-index"].run()
    assert sum('INSERT INTO "escalations_searchdocument"' in query["sql"] for query in queries) == 3
    assert not StaleDocument.objects.exists()
    assert len(operator.listed(q="revoked")) == 3


def test_indexing_everything_ends_while_reports_keep_arriving(agent, monkeypatch):
    monkeypatch.setattr(search_actions, "_BATCH", 1)
    later = iter(range(10))

    def report_then_read(*arguments):
        agent.escalate(task_id=next(later))
        return texts.load_texts(*arguments)

    agent.escalate(task_id="first")
    monkeypatch.setattr(search_actions, "load_texts", report_then_read)
    index_all()
    assert list(SearchDocument.objects.values_list("escalation__task__name", flat=True)) == ["first"]


@pytest.mark.django_db(transaction=True)
def test_on_postgresql_the_duty_leaves_the_backlog_to_one_that_is_running(agent, monkeypatch):
    reads = []

    def read_beside_another_worker(*arguments):
        reads.append(arguments)
        if len(reads) == 1:
            at_once(DUTIES["search-index"].run)
        return texts.load_texts(*arguments)

    monkeypatch.setattr(search_actions, "load_texts", read_beside_another_worker)
    agent.escalate(task_id="first")
    DUTIES["search-index"].run()
    assert len(reads) == (1 if connection.vendor == "postgresql" else 2)
    agent.escalate(task_id="second")
    at_once(DUTIES["search-index"].run)
    assert SearchDocument.objects.count() == 2


def test_a_secret_in_any_field_reaches_no_index_highlight_or_export(agent, operator, command):
    text = f"heron {KEY}"
    fields = dict.fromkeys(["task_id", "brief", "summary", "question", "error", "operation"], text)
    escalation = agent.escalate(**fields, labels={"at": text, text: "x"}, result={"reason": text, text: 1})
    operator.pages.post(case_path(escalation) + "comment/", {"text": f"stork {KEY}"})
    operator.decide(escalation, message=f"crane {KEY}", note=f"egret {KEY}", patch={"more": f"ibis {KEY}"})
    results = operator.page("/history/", q="heron stork crane egret ibis").css_first("#results").html
    assert results.count("<mark>") >= 4
    assert "qx7lm2" not in (results + repr(SearchDocument.objects.values().get()) + command("export")[1]).lower()


def test_a_task_id_that_holds_a_secret_is_found_by_its_unmasked_form(agent, admin, command):
    agent.escalate(task_id=(name := f"job {KEY}"))
    assert len(admin.page("/history/", task_id=name).css("#results tbody tr")) == 1
    assert len(admin.page("/settings/default/retention/", task_id=name).css("#tasks tbody tr")) == 1
    assert command("export", "--task-id", name)[1].count("\n") == 2


def test_an_indexer_that_was_overtaken_writes_nothing_stale(agent, operator, monkeypatch):
    escalation = agent.escalate(task_id="one")
    read = texts.load_texts

    def read_then_be_overtaken(*arguments):
        texts = read(*arguments)
        monkeypatch.undo()
        operator.decide(escalation, "abort", message="Use the mirror")
        index_all()
        return texts

    monkeypatch.setattr(search_actions, "load_texts", read_then_be_overtaken)
    index_all()
    assert found(operator, "mirror") == ["one"]


@pytest.mark.django_db(transaction=True)
def test_indexers_may_run_at_once(agent, operator):
    for number in range(10):
        agent.escalate(task_id=number)
    at_once(*[index_all] * 3)
    assert not StaleDocument.objects.exists()
    assert len(found(operator, "revoked")) == 10
