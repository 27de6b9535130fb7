from django.urls import path

from escalations.web.attempts import views as attempts
from escalations.web.transcripts import views as transcripts

urlpatterns = [
    path("transcripts/<int:pk>/", transcripts.show, name="transcript"),
    path("transcripts/<int:pk>/download/", transcripts.download, name="transcript-download"),
    path("transcripts/<int:pk>/parts/<int:position>/", transcripts.whole_part, name="transcript-part"),
    path("tasks/<int:pk>/attempts/", attempts.timeline, name="attempts"),
    path("tasks/<int:pk>/attempts/<int:number>/", attempts.show, name="attempt"),
    path("tasks/<int:pk>/attempts/<int:number>/error/", attempts.whole_error, name="attempt-error"),
    path("tasks/<int:pk>/attempts/<int:number>/download/", attempts.download, name="attempt-download"),
]
