"""What a sentence is about, for the statuses that often mislead. Phrases are written as in `wording`.

Servers word the same fault in endless ways, so no list of sentences is complete. But a 429 that talks of money and
never of pace is about money, however it is put.
"""

from typing import NamedTuple

from escalations.triage.errors.tables import vocabulary as v


class Topic(NamedTuple):
    looks_like: tuple[str, ...]
    """The causes that the status or general code gives."""
    cause: str
    when: tuple[str, ...]
    unless: tuple[str, ...]


_MONEY = (
    "credit|balance|fund|wallet|prepaid|prepayment|billing|spend|spending|top-up|topped-up"
    "|bill|invoice|dollar|usd|debt|owe|owed|money"
)
_PLAN = "payment|pay|paid|buy|bought|purchase|purchased|plan|subscription|month|monthly|trial|budget|cost"
_PACE = (
    f"{v.WINDOW}|minute|hour|rate|pace|quickly|fast|faster|rapidly|burst|frequent|frequently",
    "frequency|concurrent|concurrency|at-once",
    "slow|slower|pause|hold-off|traffic|throughput|throttle|cool|cooldown|short-time|short-period",
    "too-many|lot-of|so-many … request|call|write|query|queries",
)
_PATIENCE = ("wait|later|shortly|soon|moment|window|second|capacity|busy|temporarily|temporary|request-limit|for-now",)
_INPUT = (f"{v.ARGUMENT}|value|amount|schema|format|json|address|card|integer|string|must|expected|column",)
_RIGHTS = ("permission|scope|owner|admin|role|privilege|enable|enabled|disabled|policy|grant|granted|expired",)
_THING = "stack|resource|index|collection|queue|function|tool|cluster|instance|secret|project|dataset|deployment"
_NOT = "not|no|never|stopped|unsupported|unavailable|unknown|gone|only"

TOPICS = [
    Topic(("rate_limited",), "credit_spent", (_MONEY, _PLAN), _PACE + _PATIENCE),
    Topic(
        ("rate_limited", "forbidden", "bad_request"),
        "credit_spent",
        (f"{v.ACCOUNT}|plan|tier|free & {v.USED_UP}|out-of & quota|allowance|usage|out-of", "purchase|buy|subscribe"),
        _PACE + _PATIENCE + _INPUT,
    ),
    Topic(("rate_limited",), "account_disabled", (f"{v.OFF}|expired|terminated",), _PACE + _PATIENCE),
    Topic(
        ("rate_limited",),
        "over_whole_limit",
        (
            "prompt|input|request|message larger|bigger|longer than",
            "never|not-ever & fit|succeed|pass|go-through|served|accepted",
            "waiting|retrying … not help",
            "in-total|altogether|on-own & request|call|prompt & beyond|above|over|exceed",
            "even & empty|idle|fresh|unused",
        ),
        (_MONEY,),
    ),
    Topic(("bad_request", "server_error", "forbidden"), "credit_spent", (_MONEY,), _INPUT + _PACE + _PATIENCE),
    Topic(("bad_request", "forbidden"), "rate_limited", _PACE, _INPUT + _RIGHTS + ("invalid|longer|shorter|between",)),
    Topic(("bad_request", "forbidden"), "rate_limited", (f"quota & {v.REACHED}|{v.USED_UP}",), _INPUT),
    Topic(
        ("bad_request", "conflict"),
        "temporary",
        (
            "retry|retrying|try & later|shortly|soon|moment|may",
            "temporarily|transient|busy|right-now|at-time|not-ready|currently-processing|currently-operating",
            "internal error|failure",
            "timeout while|during|when",
        ),
        (*_INPUT, "invalid|support|supported|available|allowed"),
    ),
    Topic(
        ("bad_request",),
        "bad_credentials",
        (v.SECRET, f"{v.WRONG} key", "key & supplied|sent|provided|given|presented|passed|used & not|no|invalid|wrong"),
        (*_INPUT, "idempotency|idempotent|duplicate|primary|partition|character|short|weak"),
    ),
    Topic(
        ("bad_request",),
        "missing_model",
        (
            f"model & {_NOT} & offer|offered|serve|served|serving|host|hosted|run",
            f"model & {_NOT} & available|exist|known|know|listed|access",
            "model … not-supported|unsupported|unavailable|unknown|gone",
            "retired|decommissioned|discontinued|sunset|end-of-life|withdrawn|out-of-service",
            f"model name|id|identifier|slug & {_NOT}",
        ),
        (*_INPUT, "tool|image|token|role|message|temperature|function"),
    ),
    Topic(
        ("bad_request",),
        "unsupported_region",
        (
            f"{v.PLACE}|where & {_NOT} & use|used|accept|accepted|serve|support|offer|available|access|call|caller",
            "closed|blocked|barred & country|region|area|location",
        ),
        _INPUT,
    ),
    Topic(
        ("bad_request",),
        "forbidden",
        (f"{v.ACCOUNT} & verified|verification|not-allowed|not-eligible", "operation not allowed"),
        (),
    ),
    Topic(("bad_request",), "not_found", (f"{_THING} & not exist", f"{_THING} … not found"), _INPUT),
    Topic(
        ("server_error",),
        "context_too_long",
        (f"token|context|prompt|conversation & {v.BIGGER}|too-many|not-fit|limit|maximum", "message|input … overflow"),
        (*_PACE, "time|timeout|refresh|access"),
    ),
    Topic(
        ("server_error",),
        "bad_argument",
        (
            f"{v.ARGUMENT} & not|no|never|{v.UNWANTED}|rejected|refused|reject",
            "not supported|accepted|support|accept & model|provider|upstream|backend",
            "must|should not|contain|match|start|end|provide|specify|include|follow",
        ),
        _PATIENCE,
    ),
]
