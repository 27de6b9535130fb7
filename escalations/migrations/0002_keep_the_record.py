"""Triggers that keep the record from changing, but for the blanking of content that an erasure does.

SQLite drops a table's triggers whenever a migration remakes that table. Such a migration must make them again.
"""

from typing import Any

from django.db import migrations

_ERASED_BRIEF = """'{"task":"[erased]"}'"""


def _same(columns: str) -> str:
    return " AND ".join(f'NEW."{column}" IS NOT DISTINCT FROM OLD."{column}"' for column in columns.split())


def _blanked(blanks: dict[str, str]) -> str:
    return " AND ".join(
        f'({_same(column)} OR NEW."{column}" IS NOT DISTINCT FROM {blank})' for column, blank in blanks.items()
    )


def _only_erased(fixed: str, blanks: dict[str, str], erasure: str) -> str:
    recorded = f"EXISTS (SELECT 1 FROM escalations_erasure WHERE {erasure})"
    return f"{_same(fixed)} AND (({_same(' '.join(blanks))}) OR ({_blanked(blanks)} AND {recorded}))"


_ON_REQUEST = "event_id IS NOT NULL AND task_id = "
_CLOSED = f"(OLD.state = 'open' OR ({_same('state closed_at')}))"

# For each table: why a change is refused, and the condition on which an update is let through.
_RULES = {
    "event": ("The audit log is append-only.", "FALSE"),
    "seal": ("The audit log is append-only.", "FALSE"),
    "decision": (
        "A decision never changes.",
        _only_erased(
            "escalation_id action brief_id decided_by_type decided_by_id decided_by_name via last_attempt_seen decided_at",
            {"message": "'[erased]'", "note": "''", "result": "NULL", "handoff": "NULL"},
            _ON_REQUEST + "(SELECT task_id FROM escalations_escalation WHERE id = OLD.escalation_id)",
        ),
    ),
    "escalation": (
        "What an escalation asks never changes, nor does its state once it is closed.",
        f"{_CLOSED} AND "
        + _only_erased("id public_id queue_id agent_id task_id kind brief_id", {"question": "'[erased]'"}, _ON_REQUEST + "OLD.task_id"),
    ),
    "briefrevision": (
        "A revision of a brief never changes.",
        _only_erased(
            "id task_id number source created_at",
            {"content": _ERASED_BRIEF, "digest": "''"},
            _ON_REQUEST + "OLD.task_id",
        ),
    ),
    "attempt": (
        "An attempt never changes.",
        _only_erased(
            "id task_id number round brief_id escalation_id at created_at evidence confidence cost_usd failure_type failed "
            "error_class fingerprint signature verdict verdict_line retry_delay_seconds",
            dict.fromkeys(["result", "error", "operation", "extra"], "NULL")
            | dict.fromkeys(["operation_name", "headline", "verdict_reason", "suggestion"], "''"),
            "task_id = OLD.task_id",
        ),
    ),
}  # fmt: skip
# An escalation's other columns change all the time, and needn't pay for the check.
_WATCHED = {"escalation": " OF id, public_id, queue_id, agent_id, task_id, kind, brief_id, question, state, closed_at"}
# On SQLite, INSERT OR REPLACE deletes a row without running its delete trigger.
_KEYS = {"event": "id", "seal": "position", "decision": "escalation_id"}


def _sqlite(name: str, refusal: str, allowed: str) -> list[str]:
    table, refuse = f"escalations_{name}", f"BEGIN SELECT RAISE(ABORT, '{refusal}'); END"
    allowed = allowed.replace("IS NOT DISTINCT FROM", "IS")
    statements = [
        f"CREATE TRIGGER keep_{name}_update BEFORE UPDATE{_WATCHED.get(name, '')} ON {table} WHEN NOT ({allowed}) {refuse}",
        f"CREATE TRIGGER keep_{name}_delete BEFORE DELETE ON {table} {refuse}",
    ]
    if key := _KEYS.get(name):
        taken = f"EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"
        statements.append(f"CREATE TRIGGER keep_{name}_replace BEFORE INSERT ON {table} WHEN {taken} {refuse}")
    return statements


def _postgresql(name: str, refusal: str, allowed: str) -> list[str]:
    table, run = f"escalations_{name}", f"EXECUTE FUNCTION keep_{name}()"
    return [
        f"""
        CREATE FUNCTION keep_{name}() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'UPDATE' THEN
                IF {allowed} THEN RETURN NEW; END IF;
            END IF;
            RAISE integrity_constraint_violation USING MESSAGE = '{refusal}';
        END $$
        """,
        f"CREATE TRIGGER keep_rows BEFORE DELETE OR UPDATE{_WATCHED.get(name, '')} ON {table} FOR EACH ROW {run}",
        f"CREATE TRIGGER keep_table BEFORE TRUNCATE ON {table} {run}",
    ]


def _create(apps: Any, editor: Any) -> None:
    statements = _sqlite if editor.connection.vendor == "sqlite" else _postgresql
    for name, (refusal, allowed) in _RULES.items():
        for statement in statements(name, refusal, allowed):
            editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("escalations", "0001_initial")]
    operations = [migrations.RunPython(_create)]
