from django.urls import path

from escalations.retention import views

urlpatterns = [
    path("settings/<str:name>/retention/", views.edit, name="queue-retention"),
    path("tasks/<int:pk>/erase/", views.erase, name="task-erase"),
]
