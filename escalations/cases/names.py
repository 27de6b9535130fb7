"""Find the stored names that a typed name stands for, ignoring letter case and surrounding spaces.

Names are compared in Python, because SQLite folds only ASCII letters. The filters can then use plain indexes.
"""

import re
from collections.abc import Collection, Iterable

from escalations.events.types import EventType
from escalations.lib.filters import fold
from escalations.models import Actor, Agent, Event, Queue, User

_RULE_NAME = re.compile(r"(?P<author>.+)(?P<rest>'s rule \d+)")  # As in `Rule.name`.


def queue_name(typed: str) -> str:
    """The queue's stored name, or the typed one if there is no single such queue."""
    names = _closest(typed, list(Queue.objects.values_list("name", flat=True)))
    return names[0] if len(names) == 1 else typed


def agent_ids(typed: str) -> list[int]:
    agents = list(Agent.objects.values_list("name", "pk"))
    names = _closest(typed, {name for name, _ in agents})
    return [pk for name, pk in agents if name in names]


def actor_names(typed: str) -> list[str]:
    """Each spelling under which a person, an agent, a rule or Agency itself may have decided or acted."""
    renames = Event.objects.filter(type=EventType.USER_RENAMED).values_list("data", flat=True)
    known = {
        *User.objects.values_list("username", flat=True),
        *(str(data.get("from")) for data in renames),
        *Agent.objects.values_list("name", flat=True),
        *(actor.name for actor in (Actor.deadline(), Actor.system(), Actor.command())),
    }
    names = {typed, typed.strip(), *_alike(typed, known)}
    if rule := _RULE_NAME.fullmatch(fold(typed)):
        names.update(author + rule["rest"] for author in _alike(rule["author"], known))
    return sorted(names)


def _closest(typed: str, names: Collection[str]) -> list[str]:
    """An exact match wins, so that names that differ only in letter case can be told apart."""
    return [typed.strip()] if typed.strip() in names else _alike(typed, names)


def _alike(typed: str, names: Iterable[str]) -> list[str]:
    folded = fold(typed)
    return [name for name in names if fold(name) == folded]
