from escalations.demo.jobs import Job, Json, Step, langchain

_LABELS = {"team": "catalog"}
_PRODUCTS = ("kettle", "toaster", "blender", "coffee grinder", "desk lamp", "rice cooker", "stand mixer", "fan")
_MARKETS = ("Spain", "Poland", "Sweden", "Italy")


def description(number: int, *failures: Json) -> Job:
    task = f"Write the description of {_PRODUCTS[number % len(_PRODUCTS)]} SKU-{number}"
    return Job("catalog-agent", f"sku-{number}", {"task": task}, failures, fields={"labels": _LABELS}, done="Published")


def rate_limited(number: int) -> Job:
    return description(number, {"error": "429 Too Many Requests: rate limit reached. Try again in 2s.", "cost_usd": 0})


def spent_credit(number: int) -> Job:
    message = f"402 Payment Required: the account's credit balance is spent (request id req_{number * 7919**3:016x})"
    return description(number, {"error": {"message": message, "phase": "api"}, "operation": "model.generate"})


def expired_certificate(number: int) -> Job:
    error = "SSLCertVerificationError: certificate verify failed: certificate has expired (images.example.com)"
    return description(number, {"error": error, "operation": "images.fetch"})


def half_translated(number: int) -> Job:
    task = f"Translate the care guide for range {number} into four languages"
    done = ["German", "French", "Spanish"]
    files = ["guides/de.md", "guides/fr.md", "guides/es.md"]
    blocker = "The Polish safety warnings need approved wording, and the glossary has none"
    steps: list[Step] = [
        ("", "glossary.read", {"language": "es"}, {"terms": 212, "safety_warnings": 9}),
        ("", "guides.save", {"path": "guides/es.md"}, {"saved": True, "words": 1840}),
        ("Spanish is saved. Polish is next.", "glossary.read", {"language": "pl"}, {"terms": 64, "safety_warnings": 0}),
    ]
    return Job(
        "catalog-agent",
        f"guide-{number}",
        {
            "task": task,
            "acceptance_criteria": ["German, French, Spanish and Polish are published"],
            "constraints": ["Use only approved wording for safety warnings"],
        },
        failures=[
            {"result": {"status": "partial", "completed": done[:2], "artifacts": files[:2]}, "cost_usd": 0.62},
            {
                "result": {"status": "blocked", "blockers": [blocker], "completed": done, "artifacts": files},
                "transcript": langchain(task, steps, f"{blocker}. I won't make it up."),
                "cost_usd": 0.34,
            },
        ],
        fields={"labels": _LABELS},
        done="Polish",
        decisions=[
            {"action": "resubmit", "message": "The warnings are in the glossary now. Only Polish is left."},
            {"action": "resolve", "result": {"published": done}, "message": "Three languages will do for now."},
        ],
    )


def price_question(number: int) -> Job:
    schema = {
        "type": "object",
        "properties": {
            "price": {"type": "number", "title": "Price in euros", "minimum": 0},
            "applies_to": {"title": "Applies to", "enum": ["new orders", "open orders too"]},
            "tell_supplier": {"type": "boolean", "title": "Tell the supplier"},
        },
        "required": ["price", "applies_to"],
    }
    return Job(
        "catalog-agent",
        f"price-{number}",
        {"task": f"Update the price of SKU-{number} from the supplier's list"},
        ask={
            "kind": "question",
            "question": "The supplier lists this stand mixer at €34.90, down from €349. Which price is right?",
            "result_schema": schema,
            "allowed_actions": ["resolve", "abort"],
            "timeout_seconds": 3 * 3600,
            "on_timeout": {"action": "resolve", "result": {"price": 349, "applies_to": "new orders"}},
        },
        fields={"labels": _LABELS},
        done="Updated the price",
        decisions=[{"action": "resolve", "result": {"price": 349, "applies_to": "new orders", "tell_supplier": True}}],
    )


def market_study(number: int) -> list[Job]:
    """A run: the lead's task, and one per market. The last reports low confidence."""
    run = {"run_id": f"market-study-{number}", "goal_anchor": "Choose the next country to open in"}
    root = f"study-{number}"
    doubt = {
        "result": {"status": "done", "reason": "Two sources put the market at €40M and at €210M"},
        "confidence": 0.35,
        "cost_usd": 0.88,
    }
    jobs = [Job("research-lead", root, {"task": "Plan the study of four markets", "brief_id": root, **run})]
    for market in _MARKETS:
        name = f"{root}-{market.lower()}"
        brief = {"task": f"Size the market for small appliances in {market}", "brief_id": name, "parent_brief_id": root}
        decision = {"action": "resubmit", "message": "Use the statistics office's figure, and cite it."}
        failures = [doubt] if market == _MARKETS[-1] else []
        jobs.append(Job("researcher", name, brief | run, failures, done=f"Sized {market}", decisions=[decision]))
    return jobs
