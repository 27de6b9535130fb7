"""Faults that show in a message's shape, its paths or its quoted names, which the phrases never see."""

import re

# A cause, a piece of text without which the pattern isn't tried, and the pattern.
SHAPES = [
    ("missing_setting", "KeyError", r"KeyError: '[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+'"),
    ("missing_program", ": not found", r"sh: (?:line )?\d+: \S{1,200}: not found"),
    ("contention", ".lock", r"\.lock'?: File exists"),
    ("bad_argument", " is not ", r"ValidationError: .{1,200} is not (?:one of|valid under|an? )"),
    ("bad_argument", "--help", r"Try ['`]\S{1,60} --help'"),
    ("bad_query", "function ", r"function [\w.]{1,100}\(.{0,200}\) does not exist"),
    ("rate_limited", "emaining", r"(?i:x-ratelimit-remaining)\W{1,5}0\b"),
    # Chinese has no spaces to find words by.
    ("credit_spent", "额", r"(?:余额|额度)\w{0,3}(?:不足|用尽|用完|耗尽)"),
    ("credit_spent", "欠费", r"欠费"),
    ("rate_limited", "频", r"频繁|频率"),
]

GOOGLE_QUOTA = re.compile(r"RESOURCE_EXHAUSTED|ResourceExhausted|google|[Gg]emini|[Vv]ertex")

SHUTDOWN = (
    "interpreter shutdown",
    "interpreter is shutting down",
    "interpreter shutting down",
    "interpreter is finalizing",
    "python is likely shutting down",
    "can't register atexit after shutdown",
    "pythonfinalizationerror",
)
