from urllib.parse import quote, unquote

from django.urls import path, register_converter

from escalations.web.tasks import advisor, browsing, error_lines, limits


class RunIdConverter:
    """A run's id is any text: escaped once more, a line end or `..` in it survives the trip through a URL."""

    regex = ".+"

    def to_python(self, value: str) -> str:
        return unquote(value)

    def to_url(self, value: str) -> str:
        return value.replace(".", "%2E") if value in (".", "..") else quote(value, safe=":@+=,")


register_converter(RunIdConverter, "run_id")

urlpatterns = [
    path("tasks/", browsing.task_list, name="tasks"),
    path("tasks/<int:pk>/", browsing.task_detail, name="task"),
    path("runs/<run_id:run_id>/", browsing.run_tree, name="run"),
    path("settings/<str:name>/limits/", limits.edit, name="queue-limits"),
    path("settings/<str:name>/error-lines/", error_lines.show, name="queue-error-lines"),
    path("settings/<str:name>/error-lines/add/", error_lines.add, name="queue-error-line-add"),
    path("settings/<str:name>/error-lines/remove/", error_lines.remove, name="queue-error-line-remove"),
    path("settings/<str:name>/error-lines/try/", error_lines.try_message, name="queue-error-line-try"),
    path("settings/<str:name>/advisor/", advisor.edit, name="queue-advisor"),
    path("settings/<str:name>/advisor/try/", advisor.try_sample, name="queue-advisor-try"),
]
