"""Recognises credentials among the variables and files that a sandbox could be given."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from zerowright.core.config.operator import SandboxConfig

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|KEY|PASS|CREDENTIAL|AUTH(?!OR)|COOKIE|WEBHOOK|(^|_)(PAT|DSN)$", re.IGNORECASE
)
# A login, a query or a long random-looking segment in a URL, or a key that is named for a secret.
_CREDENTIAL = re.compile(
    r"://\S*(@|\?|/(?=[\w-]*\d)[\w-]{16})|(_auth|token|passw(or)?d|secret|key)\w*\s*[=:]|<password>|\[env",
    re.IGNORECASE,
)
# Where git, `gh`, the clouds' SDKs and the agent CLIs keep their logins: in HOME, or as a variable says.
_LOGIN_PATHS = (
    *(".git-credentials", ".netrc", ".ssh", ".config/gh/hosts.yml", ".aws", ".azure", ".config/gcloud"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
)
_LOGIN_VARIABLES = (
    *("GH_CONFIG_DIR", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE"),
    *("AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"),
)


def holds_credential(text: str) -> bool:
    return bool(_CREDENTIAL.search(text))


def passed_credentials(config: SandboxConfig, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables of `sandbox.env` that look like credentials."""
    passed = [(name, environ[name]) for name in config.env if environ.get(name)]
    return {name: value for name, value in passed if _SECRET_NAME.search(name) or holds_credential(value)}


def mounted_credentials(mounts: Sequence[Path], environ: Mapping[str, str]) -> list[str]:
    """The operator's well-known credential files and folders that `mounts` exposes, in whole or part."""
    home = Path(environ.get("HOME") or Path.home())
    places = {f"~/{name}": home / name for name in _LOGIN_PATHS}
    places |= {f"${name}": Path(environ[name]) for name in _LOGIN_VARIABLES if environ.get(name)}
    found = {name: place.resolve() for name, place in places.items() if os.access(place, os.R_OK)}
    real = [Path(os.path.realpath(path.expanduser())) for path in mounts]
    return [
        name
        for name, place in found.items()
        if any(place.is_relative_to(mount) or mount.is_relative_to(place) for mount in real)
    ]
