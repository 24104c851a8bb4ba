"""Loads `app.yml`, and finishes GitHub's manifest flow, which creates the App from it."""

from importlib import resources
from typing import Annotated
from urllib.parse import quote

from pydantic import AliasPath, Field

from zerowright.core.config import yamlfile
from zerowright.core.records import ConfigSection, Record
from zerowright.github.api import Api


class Manifest(ConfigSection):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: list[str]


class CreatedApp(Record):
    id: int
    html_url: str
    owner: Annotated[str, Field(validation_alias=AliasPath("owner", "login"))]
    pem: str
    webhook_secret: str
    client_id: str
    client_secret: str


def manifest() -> Manifest:
    return yamlfile.load(Manifest, (resources.files("zerowright.github") / "app.yml").read_bytes(), "app.yml")


def exchange_code(api_url: str, code: str) -> CreatedApp:
    """Exchanges the code from GitHub's redirect for the new App's secrets. It works once, within an hour."""
    anonymous, path = Api(api_url, lambda _renew: ""), f"/app-manifests/{quote(code, safe='')}/conversions"
    return CreatedApp.model_validate(anonymous.send("POST", path))
