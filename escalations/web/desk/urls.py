from django.urls import include, path

from escalations.web.desk import pages, together

_OF_A_CASE = [
    path("", pages.case, name="case"),
    path("live/", pages.case_live, name="case-live"),
    path("claim/", together.claim, name="case-claim"),
    path("release/", together.release, name="case-release"),
    path("assign/", together.assign, name="case-assign"),
    path("snooze/", together.snooze, name="case-snooze"),
    path("unsnooze/", together.unsnooze, name="case-unsnooze"),
    path("severity/", together.change_severity, name="case-severity"),
    path("comment/", together.comment, name="case-comment"),
]

urlpatterns = [
    path("", pages.queue, name="desk"),
    path("desk/live/", pages.queue_live, name="desk-live"),
    path("escalations/<str:public_id>/", include(_OF_A_CASE)),
]
