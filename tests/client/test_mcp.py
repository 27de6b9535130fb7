"""`agency-mcp` through the real MCP client."""

import asyncio
import json
import os
import sys
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from agency_client import AsyncAgency, Decision
from agency_client._cli import main
from agency_client._mcp import build_server

from . import docs
from .helpers import edit


def converse(server, conversation):
    async def connected():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            return await conversation(call)

    return asyncio.run(connected())


def test_the_recipe_asks_a_person_over_stdio(agency, operator):
    settings = json.loads(docs.block("recipes.md", "MCP", "json"))["mcpServers"]["agency"]
    scripts = tomllib.loads((docs.ROOT / "client/pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts[settings["command"]].split(":")
    server = StdioServerParameters(
        command=sys.executable,
        args=["-c", f"from {module} import {function}; {function}()"],
        env={name: os.environ[name] for name in settings["env"]} | {"PYTHONPATH": str(docs.ROOT / "client")},
    )

    async def conversation(call):
        asked = await call("ask_person", question="Which region?", choices=["eu", "us"])
        assert (await call("ask_person", question="Which region?", choices=["eu", "us"]))["id"] == asked["id"]
        assert (await call("check_answer", id=asked["id"], wait_seconds=0))["state"] == "open"
        operator.will(Decision.resolve("eu"))
        return await call("check_answer", id=asked["id"], wait_seconds=30)

    assert {"state": "decided", "outcome": "answered", "answer": "eu"}.items() <= converse(server, conversation).items()


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        (edit(9), {"outcome": "approved", "args": {"amount": 9}}),
        (Decision.abort("No"), {"outcome": "rejected", "message": "No"}),
    ],
)
def test_an_approval_comes_back_with_its_edits_or_its_reason(operator, decision, expected):
    async def conversation(call):
        asked = await call("request_approval", name="refund", args={"amount": 20}, reason="It broke")
        return await call("check_answer", id=asked["id"], wait_seconds=30)

    operator.will(decision)
    assert expected.items() <= converse(build_server(AsyncAgency()), conversation).items()


def test_withdrawals_and_errors_reach_the_model(agency):
    async def conversation(call):
        asked = await call("ask_person", question="Still there?")
        await call("withdraw", id=asked["id"])
        assert (await call("check_answer", id=asked["id"]))["state"] == "withdrawn"
        assert "404" in await call("check_answer", id="made-up")

    converse(build_server(AsyncAgency()), conversation)
    error = converse(build_server(AsyncAgency(token="wrong")), lambda call: call("ask_person", question="Hello?"))
    assert "token is wrong" in error


def test_a_model_can_attach_text_and_links_but_never_a_file(agency, tmp_path):
    file = tmp_path / "private.txt"
    file.write_text("Not for the model")

    async def conversation(call):
        for attachment in ({"name": "a", "path": str(file)}, {"name": "a", "text": "", "path": str(file)}, str(file)):
            assert "validation error" in await call("ask_person", question="See?", attachments=[attachment])
        attachments = [{"name": str(file), "text": str(file)}]
        links = ["https://ci.example/1", {"title": "PR", "url": "https://git.example/2"}]
        return await call("request_approval", name="merge", attachments=attachments, links=links)

    case = agency.get(converse(build_server(AsyncAgency()), conversation)["id"])
    assert [case.fetch_attachment(item) for item in case.attachments] == [str(file).encode()]
    assert [link["title"] for link in case.links] == [None, "PR"]


def test_the_command_names_a_missing_setting(monkeypatch, capsys):
    monkeypatch.delenv("AGENCY_URL", raising=False)
    monkeypatch.setattr(sys, "argv", ["agency-mcp"])
    with pytest.raises(SystemExit):
        main()
    assert "set AGENCY_URL" in capsys.readouterr().err
