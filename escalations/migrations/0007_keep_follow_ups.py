"""Protects follow-ups with triggers, and adds one to each open failure that a report with a newer brief has joined."""

from typing import Any

from django.db import migrations

from escalations.cases.bookkeeping import is_same_brief

_REFUSAL = "A follow-up never changes, nor does the one that a decision names."
_FIXED = ("id", "escalation_id", "brief_id", "created_at")
_EDITED = " OR ".join(f"NEW.{column} <> OLD.{column}" for column in _FIXED)
_EDITED += " OR NEW.question NOT IN (OLD.question, '[erased]')"
_TRIGGERS = {
    "keep_followup_update": ("UPDATE ON escalations_followup", _EDITED),
    "keep_followup_delete": ("DELETE ON escalations_followup", "TRUE"),
    "keep_decision_followup": (
        "UPDATE ON escalations_decision",
        "coalesce(NEW.follow_up_id, 0) <> coalesce(OLD.follow_up_id, 0)",
    ),
}


def _create_triggers(apps: Any, editor: Any) -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    if editor.connection.vendor == "postgresql":
        body = f"BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END"
        editor.execute(f"CREATE FUNCTION keep_followup() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$", None)
        refuse = "EXECUTE FUNCTION keep_followup()"
    for name, (change, condition) in _TRIGGERS.items():
        editor.execute(f"CREATE TRIGGER {name} BEFORE {change} FOR EACH ROW WHEN ({condition}) {refuse}", None)


def _add_follow_ups(apps: Any, editor: Any) -> None:
    attempts = apps.get_model("escalations", "Attempt").objects.order_by("number")
    failures = apps.get_model("escalations", "Escalation").objects.filter(state="open", kind="failure")
    for failure in failures.iterator():
        last = attempts.filter(task_id=failure.task_id, escalation=failure).only("brief", "created_at").last()
        if last and last.brief_id != failure.brief_id and not is_same_brief(last.brief.content, failure.brief.content):
            failure.follow_ups.create(brief_id=last.brief_id, question=failure.question, created_at=last.created_at)
            apps.get_model("escalations", "StaleDocument").objects.create(escalation=failure)


class Migration(migrations.Migration):
    dependencies = [("escalations", "0006_holds_and_follow_ups")]
    operations = [migrations.RunPython(_create_triggers), migrations.RunPython(_add_follow_ups)]
