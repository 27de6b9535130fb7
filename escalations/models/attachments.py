from django.db import models
from django.urls import reverse

from escalations import clock
from escalations.models.fields import UNCHECKED, DocumentField, PlainTextField
from escalations.models.queues import Queue
from escalations.models.tasks import Task


class Blob(models.Model):
    """An attachment's content, stored once in each queue. Text is redacted UTF-8, and may have invalid bytes."""

    class Kind(models.TextChoices):
        PICTURE = "picture"
        TEXT = "text"
        BINARY = "binary"

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", **UNCHECKED)
    digest = models.CharField(max_length=64)
    kind = models.CharField(max_length=10, choices=Kind)
    size = models.PositiveIntegerField()
    # The lines of a text that a case shows, so that the page needn't read the whole of a long log.
    excerpt = DocumentField(null=True)
    data = models.BinaryField()  # Last, so that SQLite reads the other columns without it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "digest"], name="blob_digest_in_queue")]

    @property
    def text(self) -> str:
        """The text as a terminal shows it, which is without NULs."""
        return str(self.data, errors="replace").replace("\x00", "")


class Reported(models.Model):
    """Something that came with one report."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="%(class)ss")
    escalation = models.ForeignKey("escalations.Escalation", models.PROTECT, null=True, related_name="+")
    attempt_number = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True


class Attachment(Reported):
    name = PlainTextField()
    content_type = PlainTextField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="attachments")

    @property
    def download_url(self) -> str:
        return reverse("attachment-download", args=[self.pk])


class Link(Reported):
    title = PlainTextField(blank=True)
    url = PlainTextField()  # Always http or https.


class Trace(Reported):
    trace_id = models.CharField(max_length=32)

    url: str | None = None  # Queries set it, if the queue has a template.


class TraceTemplate(models.Model):
    """The URL of a trace in the queue's tracing tool."""

    PLACEHOLDER = "{trace_id}"

    queue = models.OneToOneField(Queue, models.PROTECT, primary_key=True, related_name="+")
    url = PlainTextField()

    def fill(self, trace_id: str) -> str:
        return self.url.replace(self.PLACEHOLDER, trace_id)
