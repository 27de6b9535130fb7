from typing import Any

from django.http import Http404
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, ValidationError

from escalations.accounts.authentication import Bearer
from escalations.api import problems
from escalations.audit import api as audit_api
from escalations.batches import api as batch_api
from escalations.callbacks import api as callback_api
from escalations.cases import api as case_api
from escalations.desk import api as desk_api
from escalations.incidents import api as incident_api
from escalations.intake import api as intake_api
from escalations.lib import openapi
from escalations.runs import api as run_api
from escalations.runs import transcripts
from escalations.runs.continuations import api as continuation_api

_PROBLEMS = {
    400: "The body isn't JSON.",
    401: "The token is missing, wrong or revoked.",
    403: "The caller may not do this.",
    404: "There is no such thing, or it isn't the caller's to see.",
    408: "The body arrived too slowly.",
    413: "The body is over 10 MiB, as sent or after decompression.",
    415: "The body is compressed, but not with gzip.",
    422: "A value can't be used; `errors` names each one.",
    429: "The token is over a limit. Try again after `Retry-After` seconds.",
    503: "The server is overloaded, or the database is unavailable. Try again after `Retry-After` seconds.",
}


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> Any:
        document = super().get_openapi_schema(**options)
        document["components"]["schemas"] |= openapi.shared_definitions()
        content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for path in document["paths"].values():
            for method, operation in path.items():
                responses = operation["responses"]
                if 409 in responses:
                    conflict = responses[409]["content"]
                    conflict["application/problem+json"] = conflict.pop("application/json")
                for status, description in _PROBLEMS.items():
                    if method == "post" or status not in (408, 413, 415):
                        responses[status] = {"description": description, "content": content}
        return document


api = Api(
    title="Agency",
    version="1",
    description="Agents report failures and wait for decisions. Errors are RFC 9457 problems.",
    auth=Bearer(),
    docs=Swagger(settings={"validatorUrl": None}),  # The validator's badge would come from another site.
    urls_namespace="api",
)
for router in (
    intake_api.router,
    case_api.router,
    desk_api.router,
    run_api.router,
    transcripts.router,
    callback_api.router,
    continuation_api.router,
    intake_api.supervisors_router,
    incident_api.router,
    batch_api.router,
    audit_api.router,
):
    api.add_router("", router)
for exception in (Exception, Http404, AuthenticationError, ValidationError):
    api.add_exception_handler(exception, problems.from_exception)
