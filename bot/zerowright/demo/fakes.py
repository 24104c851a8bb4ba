"""All the fakes at once, and the environment that points a server at them and at nothing else."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zerowright.demo.github.server import FakeGitHub
from zerowright.demo.model import ScriptedModel
from zerowright.demo.slack import FakeSlack
from zerowright.github.manifest import manifest

API = "openai-completions"


@dataclass(frozen=True)
class Fakes:
    """The running fakes, and the `ZERO_HOME` and database of the server that talks to them."""

    home: Path
    github: FakeGitHub
    slack: FakeSlack
    model: ScriptedModel
    database_url: str

    @property
    def environ(self) -> dict[str, str]:
        """The whole environment for a `zerowright` process. It inherits no key or address."""
        return {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(Path.home()),
            "LANG": "C.UTF-8",
            "ZERO_HOME": str(self.home),
            "ZERO_DATABASE_URL": self.database_url,
            "ZERO_APP_ID": str(self.github.app_id),
            "ZERO_PRIVATE_KEY": self.github.private_key,
            "ZERO_WEBHOOK_SECRET": self.github.webhook_secret,
            "ZERO_CLIENT_ID": self.github.client_id,
            "ZERO_CLIENT_SECRET": self.github.client_secret,
            "ZERO_GITHUB_API_URL": self.github.api_url,
            "ZERO_SLACK_WEBHOOK_URL": self.slack.url,
            "SCRIPTED_MODEL_KEY": self.model.key,
        }

    def configure(self, **sections: object) -> None:
        """Writes the operator's file: the scripted model as the default, and whatever else is given."""
        connection = {"api": API, "base_url": self.model.base_url(API), "key_env": "SCRIPTED_MODEL_KEY"}
        self.home.mkdir(exist_ok=True)
        config = {"connections": {"scripted": connection}, **sections}
        (self.home / "config.yml").write_text(json.dumps(config))


@contextmanager
def serving_fakes(root: Path, database_url: str = "") -> Iterator[Fakes]:
    """Serves the fakes for the length of a `with` block. They and `ZERO_HOME` keep their files in `root`."""
    app = manifest()
    with (
        FakeGitHub(root / "github", app.default_permissions, app.default_events) as github,
        FakeSlack() as slack,
        ScriptedModel() as model,
    ):
        fakes = Fakes(root / "home", github, slack, model, database_url)
        fakes.configure()
        yield fakes
