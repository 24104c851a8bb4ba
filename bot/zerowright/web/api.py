"""`/api`: runs as JSON, for requests with the operator's token. `RemoteRuns` is its client."""

from http import HTTPStatus

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import TypeAdapter, ValidationError
from werkzeug.exceptions import NotFound, Unauthorized

from zerowright.core.errors import ConfigError
from zerowright.core.order import Submission
from zerowright.core.runs.run import Run
from zerowright.core.surrogates import well_formed_json
from zerowright.engine.actions.apply import start_directly
from zerowright.engine.run_client import LocalRuns, RunCommand, chunk_to_json
from zerowright.engine.services import Services
from zerowright.web import site
from zerowright.web.sessions import OPERATOR
from zerowright.web.viewers import Viewers

MAX_BODY = 8_000_000
MAX_LISTED = 1_000

_RECORD = TypeAdapter(Run)


def blueprint(services: Services, viewers: Viewers) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api")
    client = LocalRuns.of(services)

    def find(run_id: str) -> Run:
        try:
            return client.find(run_id)
        except ConfigError as error:
            raise NotFound(str(error)) from None

    def as_json(run: Run) -> object:
        return services.redact.json_data(run.overview | {"record": _RECORD.dump_python(run, mode="json")})

    routes.before_request(lambda: _authenticate(viewers))

    @routes.post("/runs")
    def submit() -> ResponseReturnValue:
        return {"run": as_json(_start(services, request.get_data()))}, HTTPStatus.CREATED

    @routes.get("/runs")
    def newest() -> ResponseReturnValue:
        limit = max(1, min(request.args.get("limit", 100, int), MAX_LISTED))
        return {"runs": [as_json(run) for run in client.newest(limit)]}

    @routes.get("/runs/<run_id>")
    def show(run_id: str) -> ResponseReturnValue:
        return {"run": as_json(find(run_id))}

    @routes.get("/runs/<run_id>/log")
    def log(run_id: str) -> ResponseReturnValue:
        chunks = client.log(find(run_id), site.query_integer("after", least=0))
        return {"pieces": [chunk_to_json(chunk) for chunk in chunks]}

    @routes.get("/runs/<run_id>/patch")
    def patch(run_id: str) -> ResponseReturnValue:
        return {"patch": client.patch(find(run_id))}

    @routes.post("/runs/<run_id>/<any(stop, kill, resume, approve):command>")
    def control(run_id: str, command: RunCommand) -> ResponseReturnValue:
        run = client.control(find(run_id), command, OPERATOR.login, request.form.get("hint", ""))
        return {"run": as_json(run)}

    return routes


def _authenticate(viewers: Viewers) -> None:
    request.max_content_length = MAX_BODY
    if not viewers.api_token.is_set:
        raise Unauthorized("The API is off. Set ZERO_API_TOKEN on the server.")
    if not viewers.api_token.is_in_header():
        raise Unauthorized("The token is wrong or missing. Set ZERO_API_TOKEN to the server's.")


def _start(services: Services, body: bytes) -> Run:
    try:
        submission = Submission.model_validate_json(well_formed_json(body))
    except ValidationError as error:
        raise site.invalid_body(error) from None
    # Refuses an unknown provider now, and not when the run starts.
    services.config.with_default_runtime(submission.choices.provider, submission.choices.model)
    submission.choices.require_allowed(services.config)
    order = submission.order(services.github.locate(submission.repository))
    return start_directly(services, order, "api")
