"""A unique row decides which of several identical requests runs the view.

The row is committed before the view runs. One transaction around both would hold SQLite's write lock while a page is
rendered.
"""

import json
import time
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError, transaction

from escalations import clock
from escalations.models.submissions import Submission
from escalations.submissions.keys import SubmissionKey
from escalations.submissions.receipts import Receipt

SECRET_LIFETIME = timedelta(minutes=5)
# A waiting repeat occupies one of the few page threads.
MAX_WAIT = timedelta(seconds=10)
_POLL_SECONDS = 0.05


def begin(key: SubmissionKey) -> Submission | None:
    """Return None if this request may run the view. Otherwise wait for the earlier submission, and return it."""
    deadline = time.monotonic() + MAX_WAIT.total_seconds()
    while True:
        earlier = Submission.objects.filter(digest=key.digest).first()
        if earlier is None:
            try:
                with transaction.atomic():
                    Submission.objects.create(digest=key.digest)
            except IntegrityError:
                continue
            return None
        if earlier.receipt or clock.now() - earlier.created_at >= MAX_WAIT or time.monotonic() >= deadline:
            return earlier
        time.sleep(_POLL_SECONDS)


@transaction.atomic
def finish(key: SubmissionKey, receipt: Receipt, secret: str) -> None:
    Submission.objects.filter(digest=key.digest).update(
        receipt=key.cipher.encrypt(json.dumps(asdict(receipt)).encode()).decode(),
        secret=secret and key.cipher.encrypt(secret.encode()).decode(),
    )


@transaction.atomic
def forget(key: SubmissionKey) -> None:
    """Let the same values be sent again."""
    Submission.objects.filter(digest=key.digest).delete()


def decrypt(key: SubmissionKey, submission: Submission) -> tuple[Receipt, str]:
    """Return a finished submission's receipt, and its secret unless that has expired."""
    receipt = Receipt(**json.loads(key.cipher.decrypt(submission.receipt)))
    if submission.secret and clock.now() - submission.created_at < SECRET_LIFETIME:
        return receipt, key.cipher.decrypt(submission.secret).decode()
    return receipt, ""


@transaction.atomic
def prune() -> None:
    """Delete expired secrets, and submissions that have outlived the login that sent them."""
    now = clock.now()
    Submission.objects.filter(created_at__lte=now - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    Submission.objects.filter(created_at__lte=now - SECRET_LIFETIME).exclude(secret="").update(secret="")
