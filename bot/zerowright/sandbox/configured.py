"""Builds the sandbox that the operator's config.yml describes, and lists how those settings weaken it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from zerowright.core.config.operator import Preset, SandboxConfig
from zerowright.core.config.yamlfile import did_you_mean
from zerowright.core.errors import ConfigError
from zerowright.sandbox.base import HOME, Mount, Sandbox
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.container import ENGINES, Container
from zerowright.sandbox.credentials import mounted_credentials, passed_credentials
from zerowright.sandbox.grants import Grants
from zerowright.sandbox.unconfined import Unconfined

_PRESETS: dict[Preset, Sequence[str]] = {
    "gh": [".config/gh"],
    "git": [".gitconfig", ".config/git", ".git-credentials"],
    "ssh": [".ssh"],
    "aws": [".aws"],
}


def sandbox_for(
    config: SandboxConfig, environ: Mapping[str, str], hidden: Sequence[Path], image: str | None = None
) -> Sandbox:
    """No mount exposes the `hidden` paths. `image` is the repository's choice, for containers."""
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
    image, engine = image or config.image, config.kind if config.kind in ENGINES else None
    return Container(environ, image=image, engine=engine, mounts=config.mounts, hidden=hidden, grants=grants)


def caveats(config: SandboxConfig, environ: Mapping[str, str]) -> list[str]:
    """A sentence for the receipt about each setting that weakens the sandbox."""
    credentials = list(passed_credentials(config, environ))
    mounted, writable = (mounted_credentials(paths, environ) for paths in (config.mounts, config.writable))
    risks: dict[str, Sequence[object]] = {
        "Agents and checks could read the operator's credentials for {} (`sandbox.presets`).": config.presets,
        "Agents and checks could read the operator's credentials in {} (`sandbox.mounts`).": mounted,
        "Agents and checks could read the operator's credentials in {} (`sandbox.writable`).": writable,
        "Agents and checks were given what looks like a credential: {} (`sandbox.env`).": credentials,
        "Agents and checks could write to {} on the host (`sandbox.writable`).": config.writable,
    }
    notes = [text.format(", ".join(f"`{name}`" for name in names)) for text, names in risks.items() if names]
    unconfined = "Nothing was sandboxed (`sandbox.kind: none`): agents and checks ran on the host itself."
    return [unconfined, *notes] if config.kind == "none" else notes
