"""Parses the wait that an error asks for."""

import re

_SECONDS = {"ms": 0.001, "mil": 0.001, "mse": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "five": 5, "ten": 10, "fifteen": 15, "thirty": 30}

_UNIT = r"(?:milliseconds?|msecs?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?)(?![a-z])"
_NUMBER = r"\d{1,9}(?:,\d{3})?(?:\.\d{1,12})?"
_AMOUNT = rf"(?:{_NUMBER} ?|(?:{'|'.join(_NUMBERS)}) )"
_PART = re.compile(rf"({_AMOUNT})({_UNIT})")
_DURATION = rf"(?:{_AMOUNT}{_UNIT}(?:,? (?:and )?)?){{1,4}}"
_ROUGHLY = r"(?:(?:about|around|approximately|roughly|at least|another|up to|under) |~)?"
_CUES = (
    *("again", "retry", "retried", "back", "available", "ready", "allowed", "restore", "resume", "open", "frees up"),
    *("reset", "refill", "renew", "refresh", "replenish", "lift", "clear"),
)
_PAUSES = ("wait", "back off", "backoff", "cool down", "cooldown", "blocked for", "paused for", "limited for")
_AFTER_CUE = re.compile(rf"(?:e?[sd])?(?: (?:the|your|this) \w+| it)? (?:in|after):? {_ROUGHLY}({_DURATION})")
_AFTER_PAUSE = re.compile(rf"(?: for| of|:)? {_ROUGHLY}({_DURATION})")
_PATTERNS = dict.fromkeys(_CUES, _AFTER_CUE) | dict.fromkeys(_PAUSES, _AFTER_PAUSE)
_WAIT_FIELD = re.compile(
    r"(?:retry[-_ ]?(?:after|delay)|ratelimit-reset-after|resets?_in|estimated_time)(?P<unit>[-_ ]?ms|[-_ ]?millis)?"
    rf"(?:[-_ ]?seconds)?[\s\\\"':={{]{{1,12}}(?:seconds: )?"
    rf"(?:(?P<duration>{_DURATION})|(?P<number>{_NUMBER})(?![\d:-]))"
)


def parse_wait(text: str) -> float | None:
    """Return the longest stated wait, in seconds. Times of day are ignored: triage has no clock."""
    text = text.lower().replace("\n", " ")
    waits = [
        _seconds(found[1])
        for keyword, pattern in _PATTERNS.items()
        for rest in text.split(keyword)[1:]
        if (found := pattern.match(rest))
    ]
    if "retry" in text or "reset" in text or "estimated_time" in text:
        for field in _WAIT_FIELD.finditer(text):
            waits.append(_seconds(field["duration"] or field["number"] + ("ms" if field["unit"] else "s")))
    return max(waits, default=None)


def _seconds(duration: str) -> float:
    total = 0.0
    for amount, unit in _PART.findall(duration):
        number = _NUMBERS.get(amount.strip()) or float(amount.replace(",", ""))
        total += number * (_SECONDS.get(unit[:3]) or _SECONDS[unit[0]])
    return round(total, 6)
