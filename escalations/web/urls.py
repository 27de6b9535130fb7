from django.urls import include, path

_AREAS = ("accounts", "desk", "deciding", "tasks", "transcripts", "oncall", "incidents", "audit")

urlpatterns = [path("", include(f"escalations.web.{area}.urls")) for area in _AREAS]
