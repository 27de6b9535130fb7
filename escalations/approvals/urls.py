from django.urls import path

from escalations.approvals import views

urlpatterns = [
    path("escalations/<str:public_id>/approvers/", views.name_approvers, name="case-approvers"),
    path("settings/<str:name>/approvers/", views.tool_approvers, name="queue-approvers"),
    path("settings/<str:name>/approvers/remove/", views.remove_tool_approvers, name="queue-approvers-remove"),
]
