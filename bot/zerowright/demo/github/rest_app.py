"""The REST routes that the App calls with its JWT."""

import time
from datetime import UTC, datetime
from urllib.parse import urlencode

from flask import g, jsonify, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github import auth, forms
from zerowright.demo.github.forms import Refusal
from zerowright.demo.github.routing import api, credential, one, page_size, paged, parse
from zerowright.demo.github.users import Json
from zerowright.demo.github.world import FakeDelivery, World, stamp


def _world() -> World:
    auth.verify_jwt(credential())
    world: World = g.world
    return world


def _attempted(world: World) -> list[FakeDelivery]:
    return [delivery for delivery in reversed(world.deliveries) if delivery.delivered_at]


def _summary(delivery: FakeDelivery) -> Json:
    payload, code = delivery.payload, delivery.status or 0
    failure = f"Invalid HTTP Response: {code}" if code else "failed to connect to host"
    return {
        **{key: getattr(delivery, key) for key in ("id", "guid", "event", "delivered_at", "redelivery")},
        "duration": 0.0,
        "status": "OK" if 200 <= code < 300 else failure,
        "status_code": code,
        "action": payload.get("action"),
        "installation_id": (payload.get("installation") or {}).get("id"),
        "repository_id": (payload.get("repository") or {}).get("id"),
    }


@api.get("/app")
def get_app() -> Reply:
    return _world().app_json()


@api.get("/app/installations")
def list_installations() -> Reply:
    return paged([each.json() for each in _world().installations if each.state != "deleted"])


@api.get("/repos/<owner>/<name>/installation")
def get_installation(owner: str, name: str) -> Reply:
    world = _world()
    installation = one(
        each for each in world.installations if world.find_repository(f"{owner}/{name}") in each.repositories
    )
    return {
        **dict.fromkeys(("access_tokens_url", "repositories_url", "html_url"), world.url),
        **dict.fromkeys(("account", "single_file_name", "suspended_by", "suspended_at")),
        **dict.fromkeys(("created_at", "updated_at"), world.timestamp()),
        "id": installation.id,
        "app_id": world.app_id,
        "app_slug": world.slug,
        "target_id": installation.id,
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": world.permissions,
        "events": world.events,
    }


@api.post("/app/installations/<int:key>/access_tokens")
def mint_token(key: int) -> Reply:
    world = _world()
    installation = one(each for each in world.installations if each.id == key and each.state != "deleted")
    installation.refuse_if_suspended()
    form = parse(forms.NewToken)
    installed = {repo.name: repo.id for repo in installation.repositories}
    ids = form.repository_ids + [installed.get(name, 0) for name in form.repositories]
    if not set(ids) <= set(installed.values()):
        raise Refusal(422, "There is at least one repository that is not accessible to the installation.")
    if not all(auth.grants(world.permissions, name, level) for name, level in form.permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    permissions = dict(form.permissions or world.permissions)
    expiry = time.time() + world.token_lifetime
    token = auth.Token(auth.new_secret(), expiry, permissions, ids, world.bot, installation)
    world.tokens.append(token)
    expires_at = stamp(datetime.fromtimestamp(expiry, UTC))
    return {"token": token.value, "expires_at": expires_at, "permissions": permissions}, 201


@api.get("/app/hook/config")
def get_hook() -> Reply:
    url = _world().webhook_url
    return {"content_type": "json"} | ({"url": url} if url else {})


@api.get("/app/hook/deliveries")
def list_deliveries() -> Reply:
    deliveries, size = _attempted(_world()), page_size()
    if cursor := request.args.get("cursor"):
        if not cursor.isdecimal():
            raise Refusal(400, "Invalid cursor")
        deliveries = [delivery for delivery in deliveries if delivery.id <= int(cursor)]
    response = jsonify([_summary(delivery) for delivery in deliveries[:size]])
    if len(deliveries) > size:
        query = urlencode({"per_page": size, "cursor": deliveries[size].id})
        response.headers["Link"] = f'<{request.base_url}?{query}>; rel="next"'
    return response


@api.get("/app/hook/deliveries/<int:key>")
def get_delivery(key: int) -> Reply:
    delivery = one(each for each in _attempted(_world()) if each.id == key)
    headers = {"X-GitHub-Event": delivery.event, "X-GitHub-Delivery": delivery.guid}
    return _summary(delivery) | {
        "request": {"headers": headers, "payload": delivery.payload},
        "response": {"headers": None, "payload": None},
    }


@api.post("/app/hook/deliveries/<int:key>/attempts")
def redeliver(key: int) -> Reply:
    world = _world()
    world.redeliver(one(each for each in _attempted(world) if each.id == key))
    return {}, 202
