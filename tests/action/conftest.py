import json
import os
import subprocess

import pytest
from composite import execute

from zerowright.demo import shop
from zerowright.demo.fakes import API, serving_fakes
from zerowright.demo.github.state import MAINTAINER

# How this machine's pip and uv reach their registry, read before the tests clear the environment.
INSTALLERS = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "UV_", "SSL_CERT_")) or name in ("PATH", "HOME", "REQUESTS_CA_BUNDLE")
}


@pytest.fixture(scope="session")
def runner_temp(tmp_path_factory):
    """Shared, as within one job, so that only the first test waits for the installation."""
    return tmp_path_factory.mktemp("runner")


@pytest.fixture
def fakes(tmp_path):
    with serving_fakes(tmp_path) as fakes:
        yield fakes
    assert fakes.model.unscripted == []


@pytest.fixture
def repo(fakes):
    repo = fakes.github.create_repository("shop", shop.FILES)
    repo.commit({"json.py": "raise SystemExit('imported from the workspace')\n"})
    return repo


@pytest.fixture
def token(fakes):
    return fakes.github.personal_token(MAINTAINER)


@pytest.fixture
def workspace(repo, token, tmp_path):
    """As actions/checkout leaves it: shallow, detached, and with the token in its settings."""
    folder, origin = tmp_path / "workspace", repo.git("rev-parse", "--absolute-git-dir").strip()
    subprocess.run(["git", "clone", "-q", "--depth=1", f"file://{origin}", folder], check=True)
    for command in (
        ["checkout", "-q", "--detach"],
        ["remote", "set-url", "origin", repo.clone_url],
        ["config", "http.extraheader", f"AUTHORIZATION: bearer {token}"],
    ):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.fixture
def action(fakes, repo, token, workspace, runner_temp, tmp_path):
    def run(event=None, os="Linux", **given):
        (payload := tmp_path / "_github_workflow/event.json").parent.mkdir(exist_ok=True)
        payload.write_text(json.dumps(event or {}))
        environ = INSTALLERS | {
            "RUNNER_OS": os,
            "RUNNER_TEMP": str(runner_temp),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_EVENT_PATH": str(payload),
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_SERVER_URL": fakes.github.url,
            "GITHUB_API_URL": fakes.github.api_url,
        }
        key = "api_key" if "provider_api_key" not in given else "provider_api_key"
        given = {"provider_base_url": fakes.model.base_url(API), key: fakes.model.key} | given
        inputs = {name.replace("_", "-"): value for name, value in given.items()}
        return execute(inputs, environ, {"token": token, "workspace": str(workspace)})

    return run
