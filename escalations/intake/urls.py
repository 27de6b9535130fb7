from django.urls import path

from escalations.intake import views

urlpatterns = [
    path("settings/<str:name>/limits/", views.limits, name="queue-limits"),
    path("settings/<str:name>/error-lines/", views.error_lines, name="queue-error-lines"),
    path("settings/<str:name>/error-lines/add/", views.add_error_line, name="queue-error-line-add"),
    path("settings/<str:name>/error-lines/remove/", views.remove_error_line, name="queue-error-line-remove"),
    path("settings/<str:name>/error-lines/try/", views.try_message, name="queue-error-line-try"),
]
