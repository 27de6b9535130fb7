from django.urls import path

from escalations.web.deciding import views

urlpatterns = [
    path("escalations/<public_id>/decide/", views.decide, name="decide"),
    path("escalations/<public_id>/decide/preview/", views.preview, name="decide-preview"),
    path("escalations/<public_id>/brief.json", views.brief_as_json, name="brief-json"),
]
