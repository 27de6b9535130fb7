"""Runs the docs' code blocks, so that the examples are tested."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def block(page, heading, language="python"):
    section = re.split(rf"^#+ {re.escape(heading)}\n", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def run(page, heading, **given):
    names = {"__name__": "recipe", **given}
    exec(compile(block(page, heading), f"{page}: {heading}", "exec"), names)
    return names
