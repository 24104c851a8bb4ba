"""The pages that a person's browser passes through: creating the App, installing it, and signing in."""

import json
import secrets
from urllib.parse import urlencode, urljoin

from flask import Blueprint, g, redirect, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github.forms import Refusal, not_found
from zerowright.demo.github.routing import api
from zerowright.demo.github.world import World

pages = Blueprint("pages", __name__)


@pages.post("/settings/apps/new")
@pages.post("/organizations/<organization>/settings/apps/new")
def create_app(organization: str = "") -> Reply:
    world: World = g.world
    manifest = json.loads(request.form["manifest"])
    if not manifest.get("url") or len(manifest["name"]) > 34:
        raise Refusal(422, "Invalid GitHub App configuration")
    world.manifest, world.app_owner = manifest, world.users[organization] if organization else world.visitor
    world.permissions, world.events = manifest["default_permissions"], manifest["default_events"]
    world.webhook_url = manifest["hook_attributes"]["url"]
    return _back_to(manifest["redirect_url"], world)


@api.post("/app-manifests/<code>/conversions")
def convert(code: str) -> Reply:
    world: World = g.world
    if not world.codes.pop(code, None):
        raise not_found()
    keys = {key: getattr(world, key) for key in ("client_id", "client_secret", "webhook_secret")}
    return world.app_json() | keys | {"pem": world.private_key}, 201


@pages.route("/apps/<_slug>/installations/new", methods=["GET", "POST"])
def install(_slug: str) -> Reply:
    world: World = g.world
    if request.method == "GET":
        return "<!doctype html><title>Install</title><form method=post><button>Install</button></form>"
    world.installations[0].become("active", "created")
    return redirect(world.manifest["setup_url"])


@pages.get("/<_owner>/<_name>/<any(issues, pull):_kind>/<int:_number>")
def thread(_owner: str, _name: str, _kind: str, _number: int) -> Reply:
    return "<!doctype html><title>Fake</title>This stands in for GitHub, and has no page for a thread."


@pages.get("/login/oauth/authorize")
def authorize() -> Reply:
    world: World = g.world
    registered = world.manifest.get("callback_urls") or [urljoin(world.webhook_url or "", "/login/callback")]
    callback = request.args.get("redirect_uri", registered[0])
    if request.args["client_id"] != world.client_id:
        raise not_found()
    if callback not in registered:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    return _back_to(callback, world)


@pages.post("/login/oauth/access_token")
def exchange() -> Reply:
    world: World = g.world
    if (request.form["client_id"], request.form["client_secret"]) != (world.client_id, world.client_secret):
        return {"error": "incorrect_client_credentials"}
    if not (user := world.codes.pop(request.form["code"], None)):
        return {"error": "bad_verification_code"}
    return {"access_token": world.personal_token(user), "token_type": "bearer"}


def _back_to(url: str, world: World) -> Reply:
    code = secrets.token_hex(10)
    world.codes[code] = world.visitor
    return redirect(f"{url}?{urlencode({'code': code, 'state': request.args['state']})}")
