from urllib.parse import quote, unquote

from django.urls import include, path, register_converter

from escalations.desk.views import (
    arrivals,
    attempts,
    case,
    case_actions,
    case_list,
    case_records,
    decisions,
    holds,
    tasks,
    transcripts,
)


class RunIdConverter:
    """A run id can be any text. It is escaped twice, so that a newline or `..` survives in a URL."""

    regex = ".+"

    def to_python(self, value: str) -> str:
        return unquote(value)

    def to_url(self, value: str) -> str:
        return value.replace(".", "%2E") if value in (".", "..") else quote(value, safe=":@+=,")


register_converter(RunIdConverter, "run_id")

case_patterns = [
    path("", case.case, name="case"),
    path("live/", case.case_live, name="case-live"),
    path("claim/", case_actions.claim, name="case-claim"),
    path("release/", case_actions.release, name="case-release"),
    path("assign/", case_actions.assign, name="case-assign"),
    path("snooze/", case_actions.snooze, name="case-snooze"),
    path("unsnooze/", case_actions.unsnooze, name="case-unsnooze"),
    path("severity/", case_actions.change_severity, name="case-severity"),
    path("comment/", case_actions.comment, name="case-comment"),
    path("decide/", decisions.decide, name="decide"),
    path("decide/preview/", decisions.preview, name="decide-preview"),
    path("decide/undo/", holds.undo, name="decide-undo"),
    path("decide/withdraw-vote/", holds.withdraw_vote, name="vote-withdraw"),
    path("decide/dismiss/", holds.dismiss, name="decide-dismiss"),
    path("decide/discard/", holds.discard_draft, name="decide-discard"),
    path("brief.json", decisions.brief_as_json, name="brief-json"),
    path("as-decided/", case.as_decided, name="as-decided"),
    path("comments/", case_records.comments, name="case-comments"),
    path("questions/", case_records.questions, name="case-questions"),
]

urlpatterns = [
    path("", case_list.case_list, name="desk"),
    path("desk/live/", case_list.case_list_live, name="desk-live"),
    path("desk/arrivals/", arrivals.arrivals, name="desk-arrivals"),
    path("desk/holds/", holds.notices, name="desk-holds"),
    path("escalations/<str:public_id>/", include(case_patterns)),
    path("tasks/", tasks.task_list, name="tasks"),
    path("tasks/<int:pk>/", tasks.task_detail, name="task"),
    path("runs/<run_id:run_id>/", tasks.run_tree, name="run"),
    path("transcripts/<int:pk>/", transcripts.show, name="transcript"),
    path("transcripts/<int:pk>/download/", transcripts.download, name="transcript-download"),
    path("transcripts/<int:pk>/parts/<int:position>/", transcripts.part_text, name="transcript-part"),
    path("transcripts/<int:pk>/parts/<int:position>/lines/", transcripts.part_lines, name="transcript-lines"),
    path(
        "transcripts/<int:pk>/parts/<int:position>/arguments/",
        transcripts.part_lines,
        {"arguments": True},
        name="transcript-arguments",
    ),
    path("tasks/<int:pk>/attempts/", attempts.timeline, name="attempts"),
    path("tasks/<int:pk>/attempts/<int:number>/", attempts.show, name="attempt"),
    path("tasks/<int:pk>/attempts/<int:number>/error/", attempts.error_text, name="attempt-error"),
    path("tasks/<int:pk>/attempts/<int:number>/download/", attempts.download, name="attempt-download"),
]
