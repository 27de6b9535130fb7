from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from escalations.accounts.middleware import PageRequest
from escalations.attachments import actions, downloads, queries
from escalations.attachments.forms import TraceTemplateForm
from escalations.lib.forms import post_data, render_form
from escalations.models import Actor, Role
from escalations.models.attachments import TraceTemplate


@require_safe
def download(request: PageRequest, pk: int) -> HttpResponse:
    return downloads.respond(queries.get_attachment_or_404(request.member, pk))


@require_http_methods(["GET", "HEAD", "POST"])
def traces(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    current = TraceTemplate.objects.filter(queue=queue).values_list("url", flat=True).first()
    form = TraceTemplateForm(post_data(request), initial={"url": current})
    if form.is_valid():
        url = form.cleaned_data["url"]
        actions.set_trace_template(queue, Actor.user(request.user), url)
        messages.success(request, "Traces now link to this URL." if url else "Traces are shown without a link.")
        return redirect("queue-traces", queue.name)
    return render_form(request, "settings/traces.html", form, queue=queue)
