"""Wording that only hints at a fault, and so yields to a status. It is written as in `wording`."""

from escalations.triage.errors.tables import vocabulary as v

HINTS = [
    ("bad_credentials", "unauthorized|unauthorised|unauthenticated", f"{v.WRONG} auth|authentication|login"),
    ("bad_credentials", "authentication|credential error"),
    ("forbidden", "forbidden|denied|prohibited", "not accessible", "read only", "readonly"),
    ("failed_check", "assertion error|failed", "test failed"),
    ("rate_limited", f"quota & {v.REACHED}|{v.USED_UP}", "resource exhausted", "weekly|session|hour|message limit"),
    ("bad_syntax", "unexpected token|character|end-of-json|end-of-file|end-of-input", "unrecognized token"),
    ("bad_syntax", "unterminated|unmatched|unclosed|unbalanced|mismatched|malformed|expecting", "not well formed"),
    ("bad_syntax", "not|failed-to|unable-to parse|decode|unmarshal|deserialize|encode", "while parsing|scanning"),
    ("bad_syntax", "parse|parsing|compile|compilation error|failed", "not in … format", "not find symbol"),
    ("bad_argument", "string|text|pattern to replace"),
    ("not_found", v.ABSENT, "not|unable-to|failed-to find|locate", "not installed", "no longer available"),
    ("missing_file", "unable-to|not open|stat|access … file|directory|jarfile", "not directory"),
    ("missing_setting", "not configured", "no … configured|model-selected", "unbound variable"),
    ("unsupported", "not implemented", "exec format error", "unsupported platform|engine|version"),
    ("account_disabled", f"{v.OFF}|revoked|retired|decommissioned|discontinued|not-enabled"),
    ("payment_declined", "card|payment … declined"),
    ("connection_failed", "not|unable-to|failed-to connect|reach|establish", "connection|network error|failed|problem"),
    ("connection_failed", "connect error|failed"),
    ("connection_failed", "not resolve host|hostname", "fetch failed", "failed to fetch", "disconnected|unreachable"),
    (
        "connection_failed",
        "unexpected eof",
        "incomplete read|response|chunked",
        "premature|prematurely",
        "goaway",
        "eof",
        "typeerror terminated",
    ),
    ("connection_failed", "stream|response|body … ended|truncated|incomplete|cut-short", "bad status line"),
    ("connection_failed", "no data received", "not receive … response", "error sending request"),
    ("server_error", "on end|side & wrong|error|problem|broke|fault", "try request again"),
    ("server_error", "internal … error|failure", "server error", "bad gateway", "upstream & error|failed|invalid"),
    (
        "constraint",
        "already exist|exists|taken|registered",
        "duplicate",
        "file exist",
        "violation|violate",
        "directory|bucket|folder not empty",
    ),
    ("conflict", "conflict", "nothing to commit", "unrelated histories"),
    ("bad_argument", "invalid|illegal|incorrect|unrecognized|unrecognised|unsupported|mismatch|incompatible"),
    ("bad_argument", "not valid|allowed|supported|permitted|serializable|one-of|match|integer|number", "out of range"),
    ("bad_argument", "must|should", "expected|expect", "required|require|missing", "too short|small|few|many"),
    ("bad_request", "validation", "bad request", "unprocessable"),
    ("bad_argument", "less than", "negative", f"{v.UNWANTED}|wrong & {v.ARGUMENT}"),
    ("rate_limited", "rate limit", "ratelimit|throttle", v.WINDOW),
    ("timeout", "timeout|time-out|timedout", "no response|answer|reply", "not respond|responding|answer"),
    ("overloaded", "unavailable|busy|maintenance|restarting|outage", "not ready", "try|retry … later|shortly|soon"),
    ("contention", "locked|lock|contention|lease", "in progress|use"),
    ("temporary", "temporary|temporarily|transient|retryable|intermittent", "try again", "can|safe-to retry|retried"),
    ("missing_setting", "not set"),
    (
        "bad_argument",
        "unknown command|subcommand|predicate|directive|encoding|timezone|tool|function|type|operator|key|value",
        "bad|wrong input|value|format|number|pattern|escape|substitution|range|character|name|type|object",
        "division by zero",
    ),
    (
        "bad_argument",
        "incomplete input",
        "no|empty text|query|input|name|commit-message|body",
        "url rejected",
        "name taken",
    ),
    ("too_large", "larger|bigger|longer|greater than", "exceed|exceeded … maximum|size|length"),
    ("bad_argument", "not defined|callable|iterable|subscriptable", "undeclared", "not empty|blank|null|negative"),
    ("bad_argument", "column & value supplied", "more expression than", "no valid"),
    ("not_found", "expired|gone", "no … found"),
    ("credit_spent", "credit|billing|wallet|prepaid"),
    ("rate_limited", f"{v.LIMIT} reached|hit"),
    ("server_error", "error occurred … processing", "unexpectedly|crashed", "retry|retrying … may"),
    # Last, the ways in which programs turn down what they were given.
    ("bad_argument", "bad|undefined|unexpected|ambiguous|improper"),
    ("bad_argument", "non integer|numeric|number|zero-length", "not appear|look|seem … like|to", "at-most|at-least"),
    ("bad_argument", "not|unable-to index|identify|cast|compare|interpret|infer|iterate|coerce|recognize|understand"),
    ("bad_syntax", "at position|offset|char"),
]

# A spent allowance that will come back by itself is transient...
RESETS = [
    (
        "allowance_resets",
        "reset|refill|renew|replenish|replenished|refresh|resume|restored|regain|return|lift … in|at|on|tomorrow|when",
        "reset|refill|renew|replenish|refresh … midnight|daily|hourly|every|each|next|shortly|soon|after|monday",
        "try|retry|back|available & tomorrow|midnight",
        "until & midnight|tomorrow|reset|utc|gmt|next",
        "in flight",
        "again|back at|on|tomorrow",
        v.WINDOW,
    ),
]

# ...unless the error says that it won't.
NO_RESET = [
    (
        "credit_spent",
        "not|never|no … reset|refill|renew|replenish|refresh",
        "resume|restored|return|lift & when|once & add|added|pay|paid|top|raise|raised",
    ),
]
