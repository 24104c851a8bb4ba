"""The Flask app."""

import sqlalchemy as sa
from flask import Flask, jsonify
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from zerowright.engine.services import Services
from zerowright.web import webhook


def create_app(services: Services, webhook_secret: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(webhook.blueprint(services, webhook_secret))

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok"}

    @app.get("/readyz")
    def readyz() -> ResponseReturnValue:
        try:
            services.ledger.ping()
        except sa.exc.SQLAlchemyError:
            raise ServiceUnavailable("The database does not answer.") from None
        return {"status": "ready"}

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        return jsonify(error=error.description), error.code or 500

    return app
