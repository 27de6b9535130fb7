from django.urls import include, path

from agency_site import metrics, views
from escalations.api.root import api

urlpatterns = [
    path("api/v1/", api.urls),
    path("healthz", views.health),
    path("readyz", views.readiness),
    path("metrics", metrics.show),
    path("", include("escalations.urls")),
]

handler404 = views.not_found
handler500 = views.server_error
