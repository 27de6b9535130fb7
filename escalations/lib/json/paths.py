from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable


def format_path(path: list[str | int]) -> str:
    """Name a part of a JSON value for an operator, as in `lines[0].amount`. A secret in a key is masked."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{redact_text(step)}" for step in path)
    return storable(clip("".join(steps).removeprefix("."), 200))
