from django.urls import path

from escalations.incidents import views

urlpatterns = [
    path("incidents/<str:incident_id>/", views.show, name="incident"),
    path("incidents/<str:incident_id>/claim/", views.claim, name="incident-claim"),
]
