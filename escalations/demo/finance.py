from escalations.demo.jobs import Job, Json, Step, openai_chat

_LABELS = {"team": "finance"}


def expired_key(number: int) -> Job:
    task = f"Post settlement {number} to the ledger"
    operation = {"name": "ledger.open_period", "args": {"settlement": number}, "idempotent": True}
    busy = "503 Service Unavailable: the ledger is restarting"
    refused = "401 Unauthorized: the API key for ledger.example.com has expired"
    steps: list[Step] = [
        ("", "bank.read_settlement", {"id": number}, {"payments": 214, "total": "18240.55", "currency": "EUR"}),
        ("214 payments to post. Opening the period.", "ledger.open_period", {"settlement": number}, f"Error: {busy}"),
        ("", "ledger.open_period", {"settlement": number}, f"Error: {refused}"),
    ]
    transcript = openai_chat(
        "You keep the ledger in step with the bank.", task, steps, "The ledger refuses my key. Nothing was posted."
    )
    return Job(
        "ledger-sync",
        f"settlement-{number}",
        {"task": task, "acceptance_criteria": ["The ledger's total equals the bank's"]},
        failures=[
            {"error": busy, "operation": operation, "cost_usd": 0.02},
            {"error": refused, "operation": operation, "cost_usd": 0.02, "transcript": transcript},
        ],
        fields={"severity": "high", "labels": _LABELS},
        done="Posted 214 payments",
        decisions=[{"action": "resubmit", "message": "The key is renewed. Read it from the vault again."}],
        advice={
            "error_class": "permanent",
            "step": "retry_with_modification",
            "summary": "The key has expired. Nothing was posted, so a retry is safe once it is renewed.",
            "change": "Read the ledger's key from the vault again before opening the period.",
        },
        comment="These keys last a week. I've asked the vendor for a service account.",
    )


def payout_timeout(number: int) -> Job:
    task = f"Pay supplier invoice INV-{number}"
    payment = {"invoice": f"INV-{number}", "amount": "12480.00", "currency": "EUR"}
    steps: list[Step] = [
        ("", "invoices.read", {"id": f"INV-{number}"}, payment | {"approved": True, "paid": False}),
        ("It is approved and unpaid. Sending the transfer.", "bank.transfer", payment, None),
    ]
    failure = {
        "error": {"type": "ReadTimeout", "message": "The bank did not answer: read timed out after 30s"},
        "operation": {"name": "bank.transfer", "args": payment, "effect": "write"},
        "transcript": openai_chat("You pay approved invoices, once.", task, steps),
        "cost_usd": 0.05,
    }
    return Job(
        "ledger-sync",
        f"payout-{number}",
        {"task": task, "constraints": ["Never pay an invoice twice"]},
        failures=[failure],
        fields={"severity": "critical", "labels": _LABELS},
        done="Sent the transfer",
        decisions=[
            {"action": "resolve", "result": {"paid": True}, "message": "The bank shows it as sent."},
            {"action": "resubmit", "message": "The bank has no trace of it. Send it again."},
        ],
        comment="Looking in the bank's portal. Please don't resubmit until we know whether it went out.",
    )


def oversized_export(number: int) -> Job:
    def failure(rows: int) -> Json:
        return {
            "error": "413 Payload Too Large: the warehouse takes at most 1000 rows in one upload",
            "operation": {"name": "warehouse.upload", "args": {"table": "orders", "rows": rows}},
            "cost_usd": 0.06,
        }

    def is_small_enough(brief: Json) -> bool:
        context = brief.get("context")
        rows = context.get("rows_per_upload") if isinstance(context, dict) else None
        return isinstance(rows, int) and 0 < rows <= 1000

    smaller = {"action": "resubmit", "patch": {"context": {"rows_per_upload": 1000}}, "message": "Smaller uploads."}
    return Job(
        "ledger-sync",
        f"export-{number}",
        {
            "task": f"Upload order batch {number} to the warehouse",
            "context": {"rows_per_upload": 5000},
            "retry_budget": 1,
        },
        failures=[failure(5000), failure(2500)],
        fields={"labels": {"team": "data"}},
        done="Uploaded 48,200 rows",
        fixed_by=is_small_enough,
        decisions=[smaller, smaller, {"action": "resubmit"}],
    )


def locked_stock(number: int) -> Job:
    failure = {"error": "could not obtain lock on relation stock_levels", "operation": "stock.read", "cost_usd": 0.01}
    return Job(
        "catalog-agent",
        f"stock-{number}",
        {"task": f"Reconcile stock for delivery {number}", "retry_budget": 2},
        failures=[failure] * 3,
        fields={"severity": "low", "labels": {"team": "catalog"}},
        decisions=[{"action": "resubmit", "message": "The stock import holds that lock for a while. Try again."}],
    )


def refund(number: int) -> Job:
    amount = 180 + number % 7 * 65
    arguments = {"order": f"A-{number}", "amount": amount, "currency": "EUR"}
    steps: list[Step] = [
        ("I'm sorry about that. Let me look.", "find_order", {"id": f"A-{number}"}, {"total": amount, "days_ago": 3}),
        ("", "read_photos", {"order": f"A-{number}"}, "Two photos: a crushed box and a cracked housing."),
        ("The damage is clear, so I'll refund it in full.", "refund_order", arguments, None),
    ]
    request = f"My coffee machine, order A-{number}, arrived broken. I'd like my money back."
    return Job(
        "support-agent",
        f"ticket-{number}",
        {"task": f"Settle the complaint about order A-{number}", "call": {"name": "refund_order", "args": arguments}},
        ask={
            "kind": "approval",
            "question": f"Refund €{amount} for a coffee machine that arrived broken?",
            "transcript": openai_chat("Refunds over €100 need approval.", request, steps),
            "timeout_seconds": 4 * 3600,
        },
        fields={"labels": {"team": "support"}},
        done="Answered the customer",
        decisions=[*[{"action": "resubmit"}] * 3, {"action": "abort", "message": "Offer a replacement first."}],
    )


def large_transfer(number: int) -> Job:
    transfer = {"to": "Northern Freight", "invoice": f"INV-{number}", "amount": 48_500, "currency": "EUR"}
    return Job(
        "ledger-sync",
        f"transfer-{number}",
        {"task": "Pay the quarter's freight invoice", "call": {"name": "bank.transfer", "args": transfer}},
        ask={
            "kind": "approval",
            "question": "Transfer €48,500 for the quarter's freight?",
            "approvers": ["demo", "team-lead"],
            "approvals_required": 2,
        },
        fields={"labels": _LABELS},
        done="Sent the transfer",
    )


def parked_invoices(number: int) -> Job:
    error = "FileNotFoundError: [Errno 2] No such file or directory: 'templates/invoice-2025.html'"
    return Job(
        "ledger-sync",
        f"invoices-{number}",
        {"task": "Render last night's invoices", "context": {"template": "templates/invoice-2025.html"}},
        failures=[{"error": error, "operation": "invoices.render"}],
        fields={"labels": {"team": "finance"}},
        done="Rendered 96 invoices",
        fixed_by=lambda brief: "invoice-2025" not in str(brief.get("context")),
        parks=True,
    )
