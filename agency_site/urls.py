from django.urls import include, path, re_path

from agency_site import views
from escalations.api.root import api

urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^healthz/?$", views.health),
    re_path(r"^readyz/?$", views.readiness),
    path("", include("escalations.web.urls")),
]

handler404 = views.not_found
handler500 = views.server_error
