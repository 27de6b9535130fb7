from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.utils import timezone

from escalations.models.logins import LoginAddress


@transaction.atomic
def clear_expired_logins() -> None:
    """Delete expired sessions, and the failed logins that no longer count towards a lockout."""
    SessionStore.clear_expired()
    now = timezone.now()
    AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME).delete()
    LoginAddress.objects.filter(failures_expire_at__lt=now, day_ends_at__lt=now).delete()
