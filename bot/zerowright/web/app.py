"""The Flask app."""

import sqlalchemy as sa
from flask import Flask, jsonify
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from zerowright.engine.services import Services
from zerowright.web import api, webhook
from zerowright.web.metrics import LedgerCollector


def create_app(services: Services, webhook_secret: str, api_token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(webhook.blueprint(services, webhook_secret))
    app.register_blueprint(api.blueprint(services, api_token))

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok"}

    @app.get("/readyz")
    def readyz() -> ResponseReturnValue:
        services.ledger.ping()
        return {"status": "ready"}

    @app.get("/metrics")
    def metrics() -> ResponseReturnValue:
        return generate_latest(LedgerCollector(services.ledger)), {"Content-Type": CONTENT_TYPE_LATEST}

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(sa.exc.SQLAlchemyError)
    def unavailable(_error: Exception) -> ResponseReturnValue:
        return explain(ServiceUnavailable("The database does not answer."))

    return app
