from django.urls import path

from escalations.audit.views import events, history

urlpatterns = [
    path("history/", history.show, name="history"),
    path("history/export/", history.export, name="export"),
    path("events/", events.browse, name="events"),
    path("events/verify/", events.verify, name="verify"),
    path("events/<int:pk>/", events.show, name="event"),
]
