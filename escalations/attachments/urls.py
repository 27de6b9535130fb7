from django.urls import path

from escalations.attachments import views

urlpatterns = [
    path("attachments/<int:pk>/download/", views.download, name="attachment-download"),
    path("settings/<str:name>/traces/", views.traces, name="queue-traces"),
]
