from django.urls import path

from escalations.web.audit import as_decided, events, history, insights, retention

urlpatterns = [
    path("history/", history.show, name="history"),
    path("history/export/", history.export, name="export"),
    path("escalations/<str:public_id>/as-decided/", as_decided.show, name="as-decided"),
    path("events/", events.browse, name="events"),
    path("events/verify/", events.verify, name="verify"),
    path("events/<int:pk>/", events.show, name="event"),
    path("insights/", insights.show, name="insights"),
    path("settings/<str:name>/retention/", retention.edit, name="queue-retention"),
    path("tasks/<int:pk>/erase/", retention.erase, name="task-erase"),
]
