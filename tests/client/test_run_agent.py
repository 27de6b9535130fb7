"""`run_agent` with each real framework, an offline model and a real server."""

import asyncio
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import agents
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

from agency_client import Aborted, AsyncAgency, Decision, Parked, Withdrawn, _agent_runs, _core, _run, current_attempt
from agency_client._io import run_sync
from tests.support.frameworks import (
    FRAMEWORKS,
    ChatModel,
    LangGraph,
    LangGraphPerCall,
    OpenAIAgents,
    Planner,
    PydanticAI,
    ResponsesModel,
)

from . import docs
from .helpers import edit, tool_calls

EMAIL = {"email": {}}
REFUND = {"refund": {"amount": 20}}
BUSY = ConnectionError("503 Service Unavailable")
DENIED = PermissionError("403 Forbidden: the account is closed")
SECRET = "sk-proj-4eC39HqLyjWDarjtT1zdp7dcAbCdEfGh"


class OneToolNode(LangGraph):
    """A graph whose parallel calls are all one task, so LangGraph saves none of them if one fails."""

    def __init__(self, planner, tools, gated=(), folder=None):
        super().__init__(planner, tools, folder=folder)
        builder = StateGraph(MessagesState)
        builder.add_node("model", lambda state: {"messages": [ChatModel(planner=planner).invoke(state["messages"])]})
        builder.add_node("act", ToolNode(tools)).add_edge(START, "model").add_edge("act", "model")
        builder.add_conditional_edges("model", tools_condition, {"tools": "act", "__end__": "__end__"})
        self.agent = builder.compile(checkpointer=self.agent.checkpointer)


class Subgraph(LangGraph):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        builder = StateGraph(MessagesState).add_node("support", self.agent.copy({"checkpointer": None}))
        self.agent = builder.add_edge(START, "support").compile(checkpointer=self.agent.checkpointer)


class RaisingOpenAITools(OpenAIAgents):
    def __init__(self, planner, tools, gated=(), folder=None):
        tools = [agents.function_tool(tool, failure_error_function=None) for tool in tools]
        self.agent = agents.Agent("support", model=ResponsesModel(planner), tools=tools)


class OpenAIHandoff(OpenAIAgents):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.support = self.agent
        router = ResponsesModel(Planner([{"transfer_to_support": {}}]))
        self.agent = agents.Agent("router", model=router, handoffs=[agents.handoff(self.support)])


def each(*others):
    return pytest.mark.parametrize("framework", [*FRAMEWORKS, *others], ids=lambda framework: framework.__name__)


class Shop:
    """The tools, and what they did."""

    def __init__(self):
        self.done = []
        self.refund_errors = []
        self.email_seconds = 0
        self.receipt = ""

        def email() -> str:
            """Email the customer."""
            time.sleep(self.email_seconds)
            self.done.append("email")
            return f"email ok{self.receipt}"

        def refund(amount: int) -> str:
            """Refund the order."""
            if self.refund_errors:
                raise self.refund_errors.pop(0)
            self.done.append(amount)
            return "refund ok"

        def log_in(password: str) -> str:
            """Log in."""
            self.done.append(password)
            return "log_in ok"

        self.tools = [email, refund, log_in]


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def job():
    return uuid.uuid4().hex


@pytest.fixture(autouse=True)
def thread_loop():
    """A blocking run leaves its thread's event loop open."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    yield
    loop.close()
    asyncio.set_event_loop(None)


def park(agent, agency, job, **fields):
    with pytest.raises(Parked) as parked:
        agent.run(agency, job, wait=False, **fields)
    return parked.value.escalation


@each()
def test_the_recipe_works(operator, shop, framework):
    heading = {LangGraph: "LangGraph", OpenAIAgents: "OpenAI Agents", PydanticAI: "Pydantic AI"}[framework]
    agent = framework(Planner([EMAIL, REFUND]), shop.tools, ["refund"]).agent
    shop.refund_errors = [DENIED]
    operator.will(*[Decision.resubmit(message="It is open again")] * 3)
    assert len(docs.block("frameworks.md", heading).strip().replace("\n\n", "\n").splitlines()) == 3
    done = docs.run("frameworks.md", heading, agent=agent)["done"]
    assert (framework.output(done.result), shop.done) == ("All done", ["email", 20])
    assert [escalation.kind for escalation in operator.seen] == ["approval", "failure", "approval"]


@each(Subgraph, OpenAIHandoff)
def test_retries_and_a_resubmit_send_one_email(agency, operator, shop, job, delays, framework):
    planner = Planner([EMAIL, REFUND])
    shop.refund_errors = [BUSY] * 4
    operator.will(Decision.resubmit(patch={"task": "Refund by voucher"}, message="The bank is back"))
    done = framework(planner, shop.tools).run(agency, job)
    assert (framework.output(done.result), done.task_id, shop.done) == ("All done", job, ["email", 20])
    assert planner.seen[-1].count("The bank is back") == planner.seen[-1].count("Refund by voucher") == 1
    [failure] = operator.seen
    assert (failure.reason, failure.attempts[-1]["operation"]["name"]) == ("retries_exhausted", "refund")
    assert failure.attempts[-1]["error"]["type"] == "ConnectionError"
    assert {"email", "refund"} <= set(tool_calls(operator.api.get(f"/escalations/{failure.id}/transcript").json()))


@each(OneToolNode, Subgraph, RaisingOpenAITools)
@pytest.mark.parametrize("function", ["run_agent", "arun_agent"])
def test_a_slow_call_beside_a_failed_one_is_made_once(operator, shop, job, tmp_path, framework, function):
    shop.refund_errors = [DENIED]
    shop.email_seconds = 0.4

    def start():
        agent = framework(Planner([REFUND | EMAIL]), shop.tools, folder=tmp_path)
        outcome = agent.run(AsyncAgency(), job, function, wait=False)
        return asyncio.get_event_loop().run_until_complete(outcome) if function == "arun_agent" else outcome

    with pytest.raises(Parked) as parked:
        start()
    operator.decide(parked.value.escalation, Decision.resubmit())
    assert (framework.output(start().result), sorted(shop.done, key=str)) == ("All done", [20, "email"])


@each(OneToolNode, Subgraph, OpenAIHandoff)
def test_the_model_reads_the_message_before_a_failed_call_is_repeated(agency, operator, shop, job, tmp_path, framework):
    shop.refund_errors = [DENIED]
    escalation = park(framework(Planner([EMAIL, REFUND]), shop.tools, folder=tmp_path), agency, job)
    operator.decide(escalation, Decision.resubmit(message="Paid by hand, so skip refund"))
    done = framework(Planner([EMAIL, REFUND]), shop.tools, folder=tmp_path).run(agency, job, wait=False)
    assert (framework.output(done.result), shop.done) == ("All done", ["email"])


@each(Subgraph)
@pytest.mark.parametrize("turn", [1, 2])
def test_a_parked_retry_continues_after_the_model_failed(agency, operator, shop, job, tmp_path, framework, turn):
    assert park(framework(Planner([EMAIL], {turn: BUSY}), shop.tools, folder=tmp_path), agency, job) is None
    escalation = park(framework(Planner([EMAIL], {1: DENIED}), shop.tools, folder=tmp_path), agency, job)
    operator.decide(escalation, Decision.resubmit(message="New key"))
    planner = Planner([EMAIL])
    framework(planner, shop.tools, folder=tmp_path).run(agency, job, wait=False)
    assert (shop.done, planner.seen[0].count("Help the customer"), "New key" in planner.seen[0]) == (["email"], 1, True)


@each()
def test_a_step_limit_escalates_and_a_resubmit_allows_as_many_again(agency, operator, shop, job, framework):
    planner = Planner([EMAIL, REFUND])
    operator.will(Decision.resubmit(message="Go on"))
    done = framework(planner, shop.tools).run(agency, job, steps=2)
    assert (framework.output(done.result), shop.done) == ("All done", ["email", 20])
    assert (operator.seen[0].reason, "Go on" in planner.seen[-1]) == ("step_limit", True)


@each()
def test_a_resolve_or_an_abort_ends_the_job_and_the_id_can_be_used_again(agency, operator, shop, job, framework):
    agent = framework(Planner([REFUND]), shop.tools)
    shop.refund_errors = [DENIED] * 2
    operator.will(Decision.resolve("Paid by hand"), Decision.abort("Leave it"))
    assert agent.run(agency, job).result == "Paid by hand"
    with pytest.raises(Aborted, match="Leave it"):
        agent.run(agency, job)
    assert (framework.output(agent.run(agency, job).result), shop.done) == ("All done", [20])


@each(LangGraphPerCall, OpenAIHandoff)
@pytest.mark.parametrize("restarts", [False, True])
def test_parallel_approvals_are_obeyed_with_their_messages(agency, operator, shop, job, tmp_path, framework, restarts):
    planner = Planner([EMAIL | REFUND | {"log_in": {"password": SECRET}}])
    decisions = {"refund": Decision.abort("No, skip refund"), "log_in": Decision.resubmit(message="Log out after")}

    def agent():
        return framework(planner, shop.tools, list(decisions), folder=tmp_path)

    if restarts:
        for _ in decisions:
            escalation = park(agent(), agency, job)
            operator.decide(escalation, decisions[escalation.brief["call"]["name"]])
        assert SECRET not in operator.api.get(f"/escalations/{escalation.id}/transcript").text
    else:
        operator.will(*[lambda escalation: decisions[escalation.brief["call"]["name"]]] * 2, together=True)
    done = agent().run(agency, job, wait=not restarts)
    assert (framework.output(done.result), sorted(shop.done)) == ("All done", ["email", SECRET])
    assert (len(planner.seen), planner.seen[-1].count("Log out after")) == (2, 1)


@each()
def test_approvers_go_with_a_runs_approvals_and_not_its_attempts(agency, operator, shop, job, caplog, framework):
    operator.will(Decision.resubmit())
    framework(Planner([REFUND]), shop.tools, ["refund"]).run(agency, job, approvers=["operator"])
    assert (shop.done, operator.seen[0].approval["approvers"]) == ([20], ["operator"])
    assert "approvers" not in caplog.text


@pytest.mark.parametrize("framework", [LangGraph, LangGraphPerCall, PydanticAI])
def test_an_edit_is_made_with_its_message(agency, operator, shop, job, framework):
    planner = Planner([REFUND])
    operator.will(Decision.resubmit(patch={"call": {"args": {"amount": 9}}}, message="Half was used"))
    framework(planner, shop.tools, ["refund"]).run(agency, job)
    assert (shop.done, "Half was used" in planner.seen[-1]) == ([9], True)


def test_an_edit_that_the_graph_would_refuse_is_asked_again(agency, operator, shop, job):
    operator.will(edit("nine"), edit(9))
    LangGraphPerCall(Planner([REFUND]), shop.tools, ["refund"]).run(agency, job)
    assert (shop.done, "doesn't fit" in operator.seen[1].question) == ([9], True)


@each(LangGraphPerCall)
def test_a_retry_of_an_approved_call_needs_its_own_approval(agency, operator, shop, job, delays, framework):
    shop.refund_errors = [BUSY]
    operator.will(Decision.resubmit(), Decision.abort("It went through, so skip refund"))
    framework(Planner([REFUND]), shop.tools, ["refund"]).run(agency, job)
    assert shop.done == []


@each()
@pytest.mark.parametrize("head_start", [0, 0.5], ids=["together", "one after the other"])
def test_two_copies_make_an_approved_call_once(agency, operator, shop, job, monkeypatch, framework, head_start):
    monkeypatch.setattr(_agent_runs, "HANDOVER_SECONDS", 1)
    monkeypatch.setattr(_run, "BUSY_POLL_SECONDS", 0.1)

    def copy(delay):
        time.sleep(delay)
        return asyncio.run(framework(Planner([REFUND]), shop.tools, ["refund"]).run(agency, job, "arun_agent"))

    operator.will(lambda escalation: time.sleep(1) or Decision.resubmit())
    with ThreadPoolExecutor() as pool:
        assert [done.decision for done in pool.map(copy, [0, head_start])] == [None, None]
    assert (shop.done, len(operator.api.listed(task_id=job))) == ([20], 1)


def test_a_second_copy_shares_the_outcome_from_the_same_checkpointer(agency, operator, shop, job, monkeypatch):
    monkeypatch.setattr(_run, "BUSY_POLL_SECONDS", 0.1)
    agent = LangGraph(Planner([EMAIL, REFUND]), shop.tools, ["refund"])
    park(agent, agency, job)
    operator.will(lambda escalation: time.sleep(1) or Decision.resubmit())
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda _: agent.output(agent.run(agency, job).result), range(2)))
    assert (outputs, shop.done) == (["All done"] * 2, ["email", 20])


@each()
def test_a_lost_history_goes_to_a_person_who_may_start_over(agency, operator, shop, job, monkeypatch, framework):
    monkeypatch.setattr(_core, "MAX_BYTES", 60_000)
    shop.receipt = " and so on" * 10_000
    shop.refund_errors = [DENIED]

    def agent():  # With a new checkpointer.
        return framework(Planner([EMAIL, REFUND]), shop.tools)

    operator.decide(park(agent(), agency, job), Decision.resubmit())
    lost = park(agent(), agency, job)
    assert (lost.reason, "can't continue its conversation" in lost.summary, shop.done) == ("blocked", True, ["email"])
    operator.decide(lost, Decision.resubmit(message="Go on, but skip email"))
    agent().run(agency, job, wait=False)
    assert shop.done == ["email", 20]


@each()
def test_the_conversation_is_stored_only_redacted(agency, operator, shop, job, framework):
    shop.receipt = f" with key {SECRET}"
    shop.refund_errors = [DENIED]
    operator.will(Decision.resubmit())
    planner = Planner([EMAIL, REFUND])
    framework(planner, shop.tools).run(agency, job)
    assert SECRET in planner.seen[-1]  # The same process has its own copy.
    with_agent = agency._sync_core.http
    stored = [with_agent.post("/tasks/resume", {"task_id": job}), with_agent.get("/tasks/transcript", task_id=job)]
    text = json.dumps([run_sync(call) for call in stored])
    assert ("email ok" in text, SECRET in text) == (True, False)


def test_a_call_beside_an_interrupted_one_is_made_once(agency, operator, shop, job, tmp_path):
    def confirm() -> str:
        """Ask a person."""
        time.sleep(0.2)
        return f"confirm {interrupt('Go ahead?')}"

    planner = Planner([EMAIL | {"confirm": {}}])
    escalation = park(OneToolNode(planner, [*shop.tools, confirm], folder=tmp_path), agency, job)
    operator.decide(escalation, Decision.resolve("ok", message="Be brief"))
    OneToolNode(planner, [*shop.tools, confirm], folder=tmp_path).run(agency, job, wait=False)
    assert (shop.done, len(planner.seen), planner.seen[-1].count("Be brief")) == (["email"], 2, 1)


def test_a_graphs_question_is_answered_and_an_aborted_one_does_not_block_the_thread(agency, operator, job):
    builder = StateGraph(dict).add_node("ask", lambda state: state | {"to": interrupt("Which region?")})
    graph = builder.add_edge(START, "ask").compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": job}}
    operator.will(Decision.abort("Not this one"), Decision.resolve("eu"))
    for _ in range(2):
        with pytest.raises(Aborted):
            LangGraph.adapter.run_agent(agency, graph, {"order": 1}, config)
    assert LangGraph.adapter.run_agent(agency, graph, {"order": 2}, config).result == {"order": 2, "to": "eu"}


@each()
def test_a_new_input_is_not_taken_for_a_repeated_wake_up(agency, operator, shop, job, framework):
    planner = Planner([REFUND])
    agent = framework(planner, shop.tools, ["email", "refund"])
    for text, step in [("Refund it", REFUND), ("Email them", EMAIL)]:
        planner.steps = [step]
        operator.decide(park(agent, agency, job, text=text), Decision.resubmit())
        for _ in range(2):
            agent.run(agency, job, text=text, wait=False)
    assert shop.done == [20, "email"]


@each()
def test_a_withdrawn_approval_does_not_block_the_next_input(agency, operator, shop, job, framework):
    planner = Planner([REFUND])
    agent = framework(planner, shop.tools, ["refund"])
    park(agent, agency, job).withdraw()
    with pytest.raises(Withdrawn):
        agent.run(agency, job, wait=False)
    planner.steps = [EMAIL]
    agent.run(agency, job, text="Email them instead", wait=False)
    assert shop.done == ["email"]


def test_a_copy_with_its_own_checkpointer_does_not_return_its_unfinished_state(agency, operator, shop, job):
    slow, other = [LangGraph(Planner([REFUND]), shop.tools, ["refund"]) for _ in range(2)]
    park(slow, agency, job)
    operator.will(Decision.resubmit())
    other.agent = other.agent.copy({"checkpointer": deepcopy(slow.agent.checkpointer)})
    other.run(agency, job)
    assert slow.run(agency, job, wait=False).result == "All done"


@each()
def test_the_message_reaches_an_agent_inside_a_run_with_the_same_id(agency, operator, shop, job, framework):
    planner = Planner([REFUND])
    agent = framework(planner, shop.tools)
    shop.refund_errors = [DENIED]

    def work(brief):
        return framework.output(agent.run(agency, job, wait=False).result)

    with pytest.raises(Parked) as parked:
        agency.run("Help the customer", work, task_id=job, wait=False)
    operator.decide(parked.value.escalation, Decision.resubmit(message="Paid by hand, so skip refund"))
    assert (agency.run("Help the customer", work, task_id=job, wait=False).result, shop.done) == ("All done", [])


def test_an_openai_session_gets_each_item_once(agency, operator, shop, job):
    session = agents.SQLiteSession(job)
    planner = Planner([EMAIL, REFUND])
    agent = OpenAIAgents(planner, shop.tools, ["email"])
    shop.refund_errors = [DENIED]
    operator.will(Decision.resubmit(), Decision.resubmit(message="Again"))
    agent.run(agency, job, options={"session": session})
    result = agent.run(agency, job, text="Thanks", options={"session": session}).result
    items = asyncio.get_event_loop().run_until_complete(session.get_items())
    session.close()
    assert (items, shop.done) == (result.to_input_list(), ["email", 20])
    assert [item["content"] for item in items if item.get("role") == "user"] == [
        "Help the customer",
        "An operator says: Again",
        "Thanks",
    ]


def test_a_retry_does_not_get_past_an_openai_input_guardrail(agency, operator, shop, job, delays):
    @agents.input_guardrail(run_in_parallel=False)
    def on_topic(context, agent, input):
        return agents.GuardrailFunctionOutput(None, "homework" in str(input))

    agent = OpenAIAgents(Planner([EMAIL]), shop.tools)
    agent.agent.input_guardrails = [on_topic]
    operator.will(Decision.resolve("Refused"))
    assert (agent.run(agency, job, text="Do my homework").result, shop.done) == ("Refused", [])


def test_bad_arguments_are_named(agency, shop):
    agent = OpenAIAgents(Planner([]), shop.tools)
    with pytest.raises(TypeError, match=r"'max_turns'.*`options`"):
        agent.run(agency, "a", max_turns=3)
    with pytest.raises(ValueError, match="needs a task_id"):
        agent.run(agency, None, wait=False)
    with pytest.raises(ValueError, match="previous_response_id"):
        agent.run(agency, "a", options={"previous_response_id": "resp_1"})
    graph = LangGraph(Planner([]), shop.tools)
    graph.agent.checkpointer = None
    with pytest.raises(ValueError, match="no checkpointer"):
        graph.run(agency, "a")


@each()
@pytest.mark.parametrize("stop", ["check in", "check in and wait", "check in and park", "ask and park"])
def test_a_tool_that_needs_a_person_repeats_no_other_call(agency, operator, shop, tmp_path, framework, stop):
    task_id = uuid.uuid4().hex

    def refund(amount: int) -> str:
        """Refund the order."""
        if stop == "ask and park":
            agency.ask("Refund it?").wait()
        elif "amended" not in current_attempt().brief["task"]:
            agency.check_in(0.2, wait=stop == "check in and wait")
        shop.done.append(amount)
        return "refund ok"

    def run(**options):
        agent = framework(Planner([EMAIL, REFUND]), [shop.tools[0], refund], folder=tmp_path)
        return agent.run(agency, task_id, **options)

    if stop.endswith("park"):
        with pytest.raises(Parked) as parked:
            run(wait=False)
        operator.decide(parked.value.escalation, Decision.resolve("Yes") if "ask" in stop else Decision.resubmit())
    else:
        operator.will(Decision.resubmit(patch={"task": "Help, as amended"} if stop.endswith("wait") else None))
    run()
    assert shop.done == ["email", 20]
