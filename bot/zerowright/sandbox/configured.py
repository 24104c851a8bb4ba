"""The sandbox that the operator's file describes, and what a receipt must say about it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from zerowright.core.config.operator import Preset, SandboxConfig
from zerowright.core.config.yamlfile import did_you_mean
from zerowright.core.errors import ConfigError
from zerowright.sandbox.base import HOME, Mount, Sandbox
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.container import ENGINES, Container
from zerowright.sandbox.grants import Grants
from zerowright.sandbox.toolchains import holds_credential
from zerowright.sandbox.unconfined import Unconfined

_PRESETS: dict[Preset, Sequence[str]] = {
    "gh": [".config/gh"],
    "git": [".gitconfig", ".config/git", ".git-credentials"],
    "ssh": [".ssh"],
    "aws": [".aws"],
}
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|KEY|PASS|CREDENTIAL|AUTH(?!OR)|COOKIE|WEBHOOK|(^|_)(PAT|DSN)$", re.IGNORECASE
)


def sandbox_for(
    config: SandboxConfig, environ: Mapping[str, str], hidden: Sequence[Path], image: str | None = None
) -> Sandbox:
    """`hidden` paths show through no mount. `image` is a repository's pick, for containers."""
    home = Path(environ.get("HOME") or Path.home())
    settings = [name for preset in config.presets for name in _PRESETS[preset] if (home / name).exists()]
    grants = Grants(
        writable=config.writable,
        presets=[Mount(home / name, HOME / name) for name in settings],
        env={name: environ[name] for name in config.env if name in environ},
        memory_mb=config.memory_mb,
        processes=config.processes,
    )
    if config.kind == "none":
        return Unconfined(environ, grants=grants)
    if not (config.in_container and config.image):
        return Bubblewrap(environ, mounts=config.mounts, hidden=hidden, grants=grants)
    allowed = [config.image, *config.images]
    if image and image not in allowed:
        raise ConfigError(
            f"`image` names `{image}`, which is not in `sandbox.images`. {did_you_mean(image, allowed)}"
        )
    return Container(
        environ,
        image=image or config.image,
        engine=config.kind if config.kind in ENGINES else None,
        mounts=config.mounts,
        hidden=hidden,
        grants=grants,
    )


def passed_credentials(config: SandboxConfig, environ: Mapping[str, str]) -> dict[str, str]:
    passed = {name: environ[name] for name in config.env if environ.get(name)}
    return {
        name: value for name, value in passed.items() if _SECRET_NAME.search(name) or holds_credential(value)
    }


def caveats(config: SandboxConfig, environ: Mapping[str, str]) -> list[str]:
    """Each way in which the operator has opened the sandbox."""
    opened: dict[str, Sequence[object]] = {
        "Agents and checks could read the operator's credentials for {} (`sandbox.presets`).": config.presets,
        "Agents and checks were given what looks like a credential: {} (`sandbox.env`).": [
            *passed_credentials(config, environ)
        ],
        "Agents and checks could write to {} on the host (`sandbox.writable`).": config.writable,
    }
    notes = [text.format(", ".join(f"`{name}`" for name in names)) for text, names in opened.items() if names]
    if config.kind == "none":
        notes.insert(
            0,
            "Nothing was sandboxed (`sandbox.kind: none`): agents and checks ran on the host itself.",
        )
    return notes
