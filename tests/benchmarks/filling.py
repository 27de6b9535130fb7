"""A year of escalations, made by copying a real one in SQL. It runs inside `agency shell`."""

from django.db import connection

from escalations.cases.actions import deciding
from escalations.cases.decisions import DecisionInput
from escalations.insights import rollups
from escalations.intake.actions import reports
from escalations.intake.parsing.reports import parse_escalation_report
from escalations.models import Actor, Agent, Attempt, BriefRevision, Decision, Escalation, Task, User
from escalations.models.search import SearchDocument
from escalations.search.actions import index_all

OPEN = 10_000


def fill(total):
    """The open ones are spread over the year. Half are in five incidents; the rest have unique fingerprints."""
    report = {
        "brief": "Sync the ledger",
        "error": "401 Unauthorized: the API key was revoked",
        "labels": {"env": "prod"},
    }
    agent, user = Agent.objects.get(name="ledger-bot"), User.objects.get(username="operator")
    first = reports.file_escalation(agent, parse_escalation_report(report | {"cost_usd": 0.02})).escalation
    deciding.decide(
        first, deciding.build_decision(first, DecisionInput("abort", message="Rotate it")), Actor.operator(user), "page"
    )
    index_all()

    step, age = total // OPEN, f"({total} - n) * {365 * 86400 / total} + 86400"
    is_open, incident = f"n % {step} = 0", f"n / {step} % 5"
    _copy(Task, total, id="n", name="'task-' || n")
    _copy(BriefRevision, total, id="n", task_id="n")
    _copy(
        Escalation, total, id="n", public_id="'esc_' || n", task_id="n", brief_id="n", created_at=_ago(age),
        state=f"CASE WHEN {is_open} THEN 'open' ELSE 'decided' END",
        first_claimed_at=_ago(f"{age} - n % 997"),
        closed_at=f"CASE WHEN NOT {is_open} THEN {_ago(f'{age} - n % 997 * 80')} END",
        severity=f"1 + n / {step} / 10 % 4",
        fingerprint=f"'c' || CASE WHEN NOT {is_open} THEN n % 1000 WHEN n / {step} % 2 = 0 THEN {incident} ELSE n END",
    )  # fmt: skip
    _copy(Attempt, total, id="n", task_id="n", brief_id="n", escalation_id="n", created_at=_ago(age))
    _copy(Decision, total, where=f"NOT {is_open}", escalation_id="n")
    outage = f"CASE WHEN n BETWEEN {total // 10} AND {total // 5} THEN 'econnreset ' ELSE '' END"
    _copy(
        SearchDocument,
        total,
        escalation_id="n",
        opened_at=f"(SELECT created_at FROM {Escalation._meta.db_table} WHERE id = n)",
        words=f"words || '÷ task ' || n || ' ÷ host' || (n % 100) || ' ' || {outage}",
    )
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for model in (Task, BriefRevision, Escalation, Attempt):
                cursor.execute(f"SELECT setval('{model._meta.db_table}_id_seq', {total})")
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")  # Otherwise the writes would continue during the measurement.
    rollups.update_rollups()


def _copy(model, total, where="TRUE", **columns):
    """Copies the table's one row. `columns` are SQL, in which `n` is the copy's number."""
    table, names = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ", ".join(columns.get(name, f'one."{name}"') for name in names)
    quoted = ", ".join(f'"{name}"' for name in names)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({quoted}) "
            f"WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {total}) "
            f"SELECT {values} FROM numbers CROSS JOIN (SELECT * FROM {table} LIMIT 1) one WHERE {where}"
        )


def _ago(seconds):
    if connection.vendor == "sqlite":
        return f"datetime('now', (-({seconds})) || ' seconds')"
    return f"now() - ({seconds}) * interval '1 second'"
