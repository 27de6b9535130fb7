from django.urls import path

from escalations.insights import views

urlpatterns = [
    path("insights/", views.show, name="insights"),
]
