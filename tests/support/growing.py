"""Transcripts that grow over many attempts, in each shape that agents send."""

import base64
import json
import random


def noise(seed, size):
    """Text that doesn't compress, and that redaction leaves alone."""
    encoded = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    return " ".join(encoded[start : start + 15] for start in range(0, size, 16))


def _messages(step, size, text=noise):
    """Four more at each step."""
    return [{"role": "user", "content": text(number, size // 4 - 30)} for number in range(4 * step)]


def _edited(step, size):
    messages = _messages(step, size)
    for number in (0, step, 2 * step):
        messages[number]["content"] = f"Edit {step}. {messages[number]['content']}"
    return messages


def _without_middle(step, size):
    messages = _messages(step + step // 5, size)
    return messages[:2] + messages[2 + step // 5 * 4 :]


def _tiny(step, size):
    return [{"role": "user", "content": f"ok {number}"} for number in range(step * size // 36)]


def _repeated(number, size):
    return f"{number:4}" + "x" * size


# Each takes the attempt's number, from 1, and the bytes that an attempt adds.
SHAPES = {
    "a list": _messages,
    "an object with counters": lambda step, size: {"step": step, "messages": _messages(step, size), "used": step**3},
    "a string of JSON": lambda step, size: json.dumps(_messages(step, size)),
    "a string of JSON Lines": lambda step, size: "\n".join(map(json.dumps, _messages(step, size))),
    "a list of lists": lambda step, size: [_messages(step, size)[:2], _messages(step, size)[2:]],
    "one string": lambda step, size: "".join(noise(number, size) for number in range(step)),
    "one string of Chinese": lambda step, size: "".join(
        map(chr, random.Random(0).choices(range(0x4E00, 0x9FFF), k=step * size // 3))
    ),
    "tiny messages": _tiny,
    "tiny messages, start dropped": lambda step, size: _tiny(step, size)[step:],
    "start dropped": lambda step, size: _messages(step + step // 4, size)[step // 4 * 4 :],
    "middle dropped": _without_middle,
    "repetitive, start dropped": lambda step, size: _messages(step + step // 4, size, _repeated)[step // 4 * 4 :],
    "earlier messages edited": _edited,
    "four lists": lambda step, size: {name: _messages(step, size)[at::4] for at, name in enumerate("abcd")},
}
