"""Adds `Escalation.facts`, and fills it by parsing the summaries and explanations that 1.0.0 stored as text only."""

import json
import re
from typing import Any

from django.db import migrations

from escalations.models.fields import DocumentField

_NAMES = {"Goal": "goal", "Task": "task", "Tried": "tried", "Salvaged": "salvaged", "What probably helps": "advice"}
_REASONS = {
    "requested": "Agent asked",
    "spend_cap": "Spending limit",
    "blocked": "Blocked",
    "low_confidence": "Low confidence",
    "local_bug": "Bug in the agent",
    "loop": "Going in circles",
    "attempt_cap": "Too many attempts",
    "permanent_error": "Permanent error",
    "unsafe_retry": "Unsafe to retry",
    "long_wait": "Long wait",
    "retries_exhausted": "Out of retries",
    "unclear_error": "Unclear error",
}
_NOTHING_SAID = ["The agent asked for a decision", "The agent has a question"]


def _facts(kind: str, reason: str, summary: str, explanation: str) -> dict[str, str]:
    lines = dict(line.partition(": ")[::2] for line in explanation.splitlines())
    task = lines.get("Task") or lines.get("Goal", "")
    question = lines.get("Asks", "")
    stopped_by = lines.get("What stopped it", "")
    facts = {}
    if kind == "approval":
        facts = _split(summary, f"Approve {lines.get('Wants to call', '')}", "? ", [question, task])
    if facts:
        facts["title"] = facts["title"].partition("(")[0]
    else:
        summary = re.sub(r" \([\d,]+ attempts\)$", "", summary)
        facts = _split(summary, task, " — ", [stopped_by, question, *_NOTHING_SAID])
    label = _REASONS.get(reason, reason)
    facts["stopped_by"] = stopped_by.removeprefix(f"{label}. ").removeprefix(f"{label}: ").removesuffix(".")
    facts |= {name: lines.get(label, "") for label, name in _NAMES.items()}
    return {name: text for name, text in facts.items() if text}


def _split(summary: str, first: str, separator: str, seconds: list[str]) -> dict[str, str]:
    """Split a summary that triage wrote. An agent's own matches no line of the explanation, and stays whole."""
    for match in re.finditer(re.escape(separator), summary):
        title, subtitle = summary[: match.start()], summary[match.end() :]
        if _quotes(title, first) and any(_quotes(subtitle, second) for second in seconds):
            return {"title": title, "subtitle": subtitle}
    return {}


def _quotes(half: str, line: str) -> bool:
    """The summary clips long text, and the explanation adds a full stop."""
    return line.startswith(half[:-1]) if half.endswith("…") else line in (half, f"{half}.")


def _fill(apps: Any, editor: Any) -> None:
    escalations = apps.get_model("escalations", "Escalation").objects.exclude(explanation="").order_by("pk")
    rows = escalations.values_list("pk", "kind", "reason", "summary", "explanation")
    last = 0
    while batch := list(rows.filter(pk__gt=last)[:2_000]):
        values = [(json.dumps(_facts(*texts)), pk) for pk, *texts in batch]
        with editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE escalations_escalation SET facts = %s WHERE id = %s", values)
        last = batch[-1][0]


class Migration(migrations.Migration):
    dependencies = [("escalations", "0004_rename_models")]
    operations = [
        # Nullable, so that SQLite adds it in place and keeps the table's triggers.
        migrations.AddField("escalation", "facts", DocumentField(null=True)),
        migrations.RunPython(_fill),
    ]
