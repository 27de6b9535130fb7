"""What people see in Slack."""

import html
from copy import deepcopy
from dataclasses import dataclass, field

from tests.support.slack.limits import walk


class Surface:
    @property
    def words(self):
        """All the text in the blocks, as it is shown."""
        texts = [part["text"] for part in walk(self.blocks) if isinstance(part.get("text"), str)]
        return html.unescape("\n".join(texts))

    @property
    def buttons(self):
        return [part["text"]["text"] for part in walk(self.blocks) if part.get("type") == "button"]

    def find_button(self, name):
        """Return the block and the button that has this label or action id."""
        for block in self.blocks:
            for part in walk(block):
                if part.get("type") == "button" and name in (part["text"]["text"], part.get("action_id")):
                    return block, part
        raise AssertionError(f"No button {name!r} among {self.buttons}")

    def copy(self):
        """The surface as a client that misses later updates shows it."""
        return deepcopy(self)


@dataclass
class Message(Surface):
    channel: str
    ts: str
    text: str
    blocks: list
    thread_ts: str | None = None
    updates: int = 0


@dataclass
class Ephemeral(Surface):
    channel: str
    user: str
    text: str
    blocks: list

    @property
    def words(self):
        return super().words or html.unescape(self.text)


@dataclass
class Modal(Surface):
    id: str
    user: str
    view: dict
    hash: str
    errors: dict = field(default_factory=dict)

    @property
    def blocks(self):
        return self.view["blocks"]

    def build_state(self, entered):
        """The inputs' values. `entered` is by block id or label; other inputs keep their initial values."""
        entered = dict(entered)
        values = {}
        for block in self.blocks:
            if block["type"] != "input":
                continue
            element = block["element"]
            name = block["block_id"] if block["block_id"] in entered else block["label"]["text"]
            value = _build_value(element, entered.pop(name, None))
            assert block.get("optional") or any(value.values()), f"Slack wouldn't submit without {name!r}"
            values[block["block_id"]] = {element["action_id"]: {"type": element["type"], **value}}
        assert not entered, f"The modal has no input for {list(entered)}"
        return {"values": values}


def _build_value(element, entered):
    if "options" not in element:
        text = element.get("initial_value") if entered is None else entered
        assert len(text or "") <= element.get("max_length", 3000), "Slack wouldn't accept so long a text"
        return {"value": text or None}
    options = {name: option for option in element["options"] for name in (option["value"], option["text"]["text"])}
    if element["type"] in ("checkboxes", "multi_static_select"):
        chosen = element.get("initial_options", []) if entered is None else [options[name] for name in entered]
        return {"selected_options": chosen}
    return {"selected_option": element.get("initial_option") if entered is None else options[entered]}
