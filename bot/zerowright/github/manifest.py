"""`app.yml`, the manifest from which the App is created."""

from importlib import resources

from zerowright.core import yamlfile
from zerowright.core.model import Section


class Manifest(Section):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: list[str]


def manifest() -> Manifest:
    return yamlfile.load(Manifest, (resources.files("zerowright.github") / "app.yml").read_bytes(), "app.yml")
