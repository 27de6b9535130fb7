import re
import smtplib
from contextlib import suppress
from email.utils import getaddresses
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.core.validators import validate_email

from escalations.lib.outbound.errors import DeliveryError, InvalidTarget, Rejected
from escalations.lib.text import clip, printable
from escalations.oncall.message_types import OutgoingMessage
from escalations.oncall.senders.base import Sender

TIMEOUT_SECONDS = 10

# Enhanced status codes for a recipient's address: no such mailbox or domain, bad syntax, ambiguous, moved, null MX.
# A server may also refuse the sender or the client at RCPT. That can be fixed, so it is retried.
BAD_RECIPIENT = re.compile(rb"5\.1\.(1|2|3|4|6|10)\b")


class EmailSender(Sender):
    label = "Email"
    target_help = "one email address"

    def clean(self, target: str) -> str:
        addresses = [address for _, address in getaddresses([target.removeprefix("mailto:")])]
        try:
            (address,) = addresses
            validate_email(address)
        except (ValueError, ValidationError):
            raise InvalidTarget("Give one email address, such as on-call@example.com.") from None
        return address

    def describe(self, target: str) -> str:
        return target

    def send(self, message: OutgoingMessage) -> None:
        if not settings.EMAIL_CONFIGURED:
            raise DeliveryError("No mail server is set. Set AGENCY_EMAIL_URL and restart.")
        connection = get_connection(timeout=TIMEOUT_SECONDS)
        try:
            _open(connection)
            connection.send_messages([_compose(message)])
        except smtplib.SMTPRecipientsRefused as error:
            code, text = next(iter(error.recipients.values()))
            is_permanent = code >= 500 and BAD_RECIPIENT.match(text)
            raise (Rejected if is_permanent else DeliveryError)(_error_text(code, text)) from None
        except smtplib.SMTPResponseException as error:  # A wrong password or sender can be fixed, so retry.
            raise DeliveryError(_error_text(error.smtp_code, error.smtp_error)) from None
        except OSError as error:
            raise DeliveryError(f"Couldn't reach the mail server: {error}") from None
        finally:
            with suppress(OSError):  # A failed QUIT doesn't undo the delivery.
                connection.close()


def _open(connection: BaseEmailBackend) -> None:
    try:
        connection.open()
    except UnicodeEncodeError:  # Its text quotes a character of the password.
        raise DeliveryError("The user name and password in AGENCY_EMAIL_URL must be ASCII.") from None


def _compose(message: OutgoingMessage) -> EmailMessage:
    # Mail programs decode "=?utf-8?…?=" in a subject, which would let an agent's text pass for other text.
    subject = clip(printable(message.content.subject), 200).replace("=?", "= ?")
    headers = {
        "Message-ID": f"<{message.id}@{urlsplit(settings.BASE_URL).hostname or 'agency'}>",
        "Auto-Submitted": "auto-generated",
    }
    return EmailMessage(subject, message.content.as_text(), to=[message.target], headers=headers)


def _error_text(code: int, text: bytes | str) -> str:
    return f"The mail server answered {code}: {text.decode(errors='replace') if isinstance(text, bytes) else text}"
