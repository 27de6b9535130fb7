"""A browser agent that orders stock from a supplier's website."""

import base64
from pathlib import Path

from escalations.demo.jobs import Job, Step, anthropic

_PORTAL = "https://wholesale.example.com"
_QUESTION = """The supplier now sells kettles in **cartons of 12**. Shall I order 10 cartons?

| | Kettles | Total |
|---|--:|--:|
| In the basket: 120 cartons | 1,440 | €21,600 |
| Proposed: 10 cartons | 120 | €1,800 |
"""


def changed_checkout(number: int) -> Job:
    task = f"Reorder 120 steel kettles for purchase order PO-{number}"
    screenshot = base64.b64encode(Path(__file__).with_name("checkout.png").read_bytes()).decode()
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": screenshot}}
    steps: list[Step] = [
        ("", "browser.open", {"url": f"{_PORTAL}/items/kettle-17"}, "Opened “Steel kettle, 1.7 l”."),
        ("", "browser.type", {"field": "Quantity", "text": "120"}, "Typed."),
        ("", "browser.click", {"button": "Check out"}, f"Now at {_PORTAL}/checkout/review"),
        ("I'll check the total before I order.", "browser.screenshot", {}, [picture]),
    ]
    closing = "The total is **12 times** the expected one, so I haven't pressed *Place order*."
    return Job(
        "stock-buyer",
        f"PO-{number}",
        {"task": task, "constraints": ["Spend at most €2,000"]},
        ask={
            "kind": "question",
            "question": _QUESTION,
            "summary": "The kettle order comes to €21,600, not €1,800",
            "result_schema": {
                "type": "object",
                "properties": {"cartons": {"type": "integer", "title": "Cartons to order", "minimum": 0}},
                "required": ["cartons"],
            },
            "allowed_actions": ["resolve", "abort"],
            "attachments": [{"name": "checkout.png", "base64": screenshot}],
            "links": [{"title": "Take over the browser", "url": f"https://browsers.example.com/live/{number}"}],
            "transcript": anthropic("You order stock from suppliers' websites.", task, steps, closing),
        },
        fields={"severity": "high", "labels": {"team": "purchasing"}},
        done="Placed the order",
    )
