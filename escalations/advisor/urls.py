from django.urls import path

from escalations.advisor import views

urlpatterns = [
    path("settings/<str:name>/advisor/", views.edit, name="queue-advisor"),
    path("settings/<str:name>/advisor/try/", views.try_sample, name="queue-advisor-try"),
]
