from django.urls import include, path

_FEATURES = (
    "desk",
    "viewer",
    "attachments",
    "approvals",
    "audit",
    "insights",
    "retention",
    "intake",
    "incidents",
    "batches",
    "outages",
    "reminders",
    "rules",
    "advisor",
    "callbacks",
    "slack",
    "oncall",
    "sso",
    "accounts",
)

urlpatterns = [path("", include(f"escalations.{feature}.urls")) for feature in _FEATURES]
