from django.urls import path

from escalations.web.incidents import batches, incident, new_batch, rules

urlpatterns = [
    path("incidents/<str:incident_id>/", incident.show, name="incident"),
    path("incidents/<str:incident_id>/claim/", incident.claim, name="incident-claim"),
    path("batches/", batches.index, name="batches"),
    path("batches/new/", new_batch.new, name="batch-new"),
    path("batches/<str:public_id>/", batches.show, name="batch"),
    path("batches/<str:public_id>/release/", batches.release, name="batch-release"),
    path("batches/<str:public_id>/stop/", batches.stop, name="batch-stop"),
    path("batches/<str:public_id>/dismiss/", batches.dismiss, name="batch-dismiss"),
    path("escalations/<str:public_id>/rule/", rules.new, name="rule-new"),
    path("rules/", rules.index, name="rules"),
    path("rules/<int:pk>/", rules.show, name="rule"),
    path("rules/<int:pk>/suspend/", rules.suspend, name="rule-suspend"),
    path("rules/<int:pk>/end/", rules.end, name="rule-end"),
]
