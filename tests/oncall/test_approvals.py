import json


def test_a_notification_shows_a_calls_invisible_characters_and_masked_commands(
    clock, agent, add_channel, hook, pager, slack, smtp
):
    add_channel("slack", slack.url)
    add_channel("email", "team@example.com")
    call = {"name": "r\u200bm", "args": {"path": "\u202etxt", "password": "hunter2$(reboot)"}}
    agent.escalate(kind="approval", error=None, brief={"task": "Clean up", "call": call})
    clock.passes()
    mail = smtp.take()
    posted = [json.dumps(mock.take(), ensure_ascii=False) for mock in (hook, pager, slack)]
    for message in (*posted, mail["Subject"], mail.get_content()):
        for shown in ("r⟦U+200B⟧m", "⟦U+202E⟧txt", "[REDACTED]$(reboot)"):
            assert shown in message
        assert "hunter2" not in message
        assert "\u202e" not in message
