import pytest

from tests.transcripts.helpers import folded, read

TASK = {"role": "user", "content": "Fix it\nbash-$", "message_type": "observation"}


def acts(command):
    return {"role": "assistant", "content": f"Next.\n```\n{command}\n```", "thought": "Next.", "action": command}


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


TRAJECTORY = {
    "history": [user("An example", is_demo=True), TASK, acts("ls"), user("a.py"), acts("submit")],
    "trajectory": [{"action": "submit", "observation": "a diff", "thought": "Next."}],
    "info": {"exit_status": "exit_cost"},
}
MINI = [
    user("Fix it"),
    {"role": "assistant", "content": "Next.\n```bash\nmake\n```", "extra": {"actions": [{"command": "make"}]}},
    user("no rule", extra={"returncode": 2}),
    {"role": "exit", "content": "Too many steps", "extra": {"exit_status": "LimitsExceeded", "submission": ""}},
]


def test_a_trajectory_shows_each_command_with_its_output_and_how_the_run_ended():
    assert read(TRAJECTORY) == [
        "user: Fix it / bash-$",
        "assistant: Next.",
        "assistant: action(ls) -> a.py",
        "assistant: Next.",
        "assistant: action(submit) -> a diff",
        "system: <error Exit: exit_cost> Exit: exit_cost",
    ]
    assert folded(TRAJECTORY) == ["Demonstration"]


def test_the_history_inside_each_step_is_not_repeated():
    step = {"thought": "", "action": "ls", "observation": "a.py", "messages": [TASK]}
    last = {"thought": "Out of budget", "action": "", "observation": "", "messages": [TASK]}
    assert read({"trajectory": [step, last]}) == ["assistant: action(ls) -> a.py", "assistant: Out of budget"]


def test_mini_swe_agent_shows_its_commands_and_its_exit():
    assert read(MINI) == [
        "user: Fix it",
        "assistant: Next.",
        "assistant: bash(make) -> FAILED no rule",
        "system: <error Exit: LimitsExceeded> Too many steps",
    ]


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("```bash\nmake\n```", "<returncode>2</returncode>", "bash(make) -> FAILED <returncode>2</returncode>"),
        ("```\nls\n```", "a.py\nbash-$", "action(ls) -> a.py / bash-$"),
        (
            "<function=bash>\n<parameter=command>ls</parameter>\n</function>",
            "OBSERVATION:\na.py",
            "bash(command: ls) -> OBSERVATION: / a.py",
        ),
    ],
)
def test_output_in_a_plain_user_message_answers_the_command_in_the_text(command, output, expected):
    messages = [{"role": "assistant", "content": f"Next.\n{command}"}, user(output)]
    assert read(messages) == ["assistant: Next.", f"assistant: {expected}"]


def test_a_persons_reply_to_a_code_block_stays_theirs():
    messages = [{"role": "assistant", "content": "```bash\nmake\n```"}, user("Thanks")]
    assert read(messages) == ["assistant: ```bash / make / ```", "user: Thanks"]
