"""Serve an attachment's bytes, so that a browser displays a raster picture and runs nothing."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from escalations.models.attachments import Attachment, Blob

OPENAPI = {"responses": {200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}}
# Never the agent's label: a page could load `text/javascript` from this origin as a script.
_TYPES = {Blob.Kind.TEXT.value: "text/plain; charset=utf-8", Blob.Kind.BINARY.value: "application/octet-stream"}


def respond(attachment: Attachment) -> HttpResponse:
    blob = attachment.blob
    filename = attachment.name.replace("\\", "/").rpartition("/")[2].strip(". ") or "attachment"
    headers = {
        "Content-Disposition": content_disposition_header(blob.kind != Blob.Kind.PICTURE, filename),
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(blob.data, content_type=_TYPES.get(blob.kind, attachment.content_type), headers=headers)
