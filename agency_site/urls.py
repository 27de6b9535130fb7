from django.urls import include, path

from agency_site import metrics, views
from escalations.api.root import api

_FOR_MACHINES = {"healthz": views.health, "readyz": views.readiness, "metrics": metrics.show}

urlpatterns = [
    path("api/v1/", api.urls),
    *(path(f"{name}{slash}", view) for name, view in _FOR_MACHINES.items() for slash in ("", "/")),
    path("", include("escalations.web.urls")),
]

handler404 = views.not_found
handler500 = views.server_error
