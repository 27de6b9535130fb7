"""Identifies a submission by its user, URL and values.

The values include the CSRF token, which Django masks at random for each page. So a fresh page makes a new submission,
and the database alone, even with the secret key, can't decrypt a stored one.
"""

import base64
import json
from dataclasses import dataclass

from cryptography.fernet import Fernet
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

# Every rendered form has this field. A script, which may reuse one CSRF token on purpose, doesn't send it.
MARKER = "_once"

# The routes that are left alone, by name.
EXEMPT_ROUTES = {
    # They detect a repeat themselves, under the lock of the case or the batch.
    "decide",
    "decide-undo",
    "decide-dismiss",
    "vote-withdraw",
    "decide-discard",
    "batch-new",
    "batch-release",
    "batch-stop",
    "batch-dismiss",
    "reminders-dismiss",
    # They set a value and stay on the page, so high, low, high is three changes.
    "case-claim",
    "case-release",
    "case-assign",
    "case-snooze",
    "case-unsnooze",
    "case-severity",
    # They only read.
    "decide-preview",
    "export",
    "queue-advisor-try",
    "queue-error-line-try",
    # It takes no form of ours.
    "slack-interactions",
    # They only lead to the single sign-on provider.
    "sso-link",
    "sso-login",
    # They replace the session. A one-time link is used up by its first submission.
    "login",
    "logout",
    "password-link",
}


@dataclass(frozen=True, slots=True)
class SubmissionKey:
    digest: str
    cipher: Fernet


def submission_key(request: HttpRequest) -> SubmissionKey | None:
    """Return None unless the request is a logged-in user's form that must act once."""
    if request.method != "POST" or not request.user.is_authenticated or MARKER not in request.POST:
        return None
    if request.resolver_match and request.resolver_match.url_name in EXEMPT_ROUTES:
        return None
    identity = json.dumps([request.user.pk, request.get_full_path(), sorted(request.POST.lists())])
    digest = salted_hmac("escalations.submissions.digest", identity, algorithm="sha256").hexdigest()
    key = salted_hmac("escalations.submissions.cipher", identity, algorithm="sha256").digest()
    return SubmissionKey(digest, Fernet(base64.urlsafe_b64encode(key)))
