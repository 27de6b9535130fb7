from escalations.models import Event


def has_acted(user_id: int, events: list[Event]) -> bool:
    """Whether any of a request's events is the user's and was committed. A refusal or a preview has none."""
    own = [event for event in events if event.actor_type in ("user", "operator") and event.actor_id == user_id]
    # SQLite reuses the id of a row that was rolled back, so the signature is compared too.
    return any(Event.objects.filter(pk=event.pk, signature=event.signature).exists() for event in own)
