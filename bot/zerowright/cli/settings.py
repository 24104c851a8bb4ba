"""The ZERO_* variables: from the environment, and from the file in which `/setup` stored the App."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from zerowright.cli.files import expand_home, read_file, write_file
from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config, Url
from zerowright.core.errors import ConfigError
from zerowright.core.field_docs import describe_fields
from zerowright.github.hosts import site_url

_PUBLIC_URL_LINE = re.compile(r"\s*(export\s+)?ZERO_PUBLIC_URL\s*=", re.IGNORECASE)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ZERO_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        str_strip_whitespace=True,
        json_schema_extra=describe_fields,
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_state_path("zerowright"))
    """The folder for the database, mirrors and worktrees. Default on Linux: `~/.local/state/zerowright`."""
    config: Path | None = None
    """The operator's file. Default: `config.yml` in `ZERO_HOME`, if it exists."""
    database_url: str = Field("", repr=False)
    """`postgresql://user:password@host/database`, for several machines. Default: SQLite in `ZERO_HOME`."""
    app_id: str = ""
    """The GitHub App's id. When the environment sets it, `app.env` is not read."""
    private_key: str = Field("", repr=False)
    """The App's private key, as PEM text."""
    private_key_path: Path | None = None
    """A file that holds the App's private key. It takes precedence over `ZERO_PRIVATE_KEY`."""
    webhook_secret: str = Field("", repr=False)
    """The secret with which GitHub signs the App's webhooks."""
    client_id: str = ""
    """The App's client id, which lets people sign in to the run pages with GitHub."""
    client_secret: str = Field("", repr=False)
    """The App's client secret, which goes with `ZERO_CLIENT_ID`."""
    owners: str = ""
    """The accounts whose repositories are served, separated by commas. Default: all that install the App."""
    api_token: str = Field("", repr=False)
    """On a server, turns `/api` on and signs the operator in. At a terminal, the token for `--target`."""
    metrics_token: str = Field("", repr=False)
    """The bearer token that `/metrics` requires. Default: it requires none."""
    github_api_url: Url = "https://api.github.com"
    """GitHub's API. For Enterprise Server, `https://HOST/api/v3`."""
    public_url: Url | Literal[""] = ""
    """Where people reach this server, as `https://HOST`. Without it, nothing links to a run's page."""

    @classmethod
    def load(cls) -> Self:
        settings = cls._read(None)
        # An App in the environment hides `app.env`, so that two Apps' credentials never mix.
        return settings if settings.app_id else cls._read(settings.app_path)

    @classmethod
    def _read(cls, stored: Path | None) -> Self:
        try:
            settings = cls(_env_file=stored)
        except ValidationError as error:
            name = f"ZERO_{error.errors()[0]['loc'][0]}".upper()
            raise ConfigError(f"{name} must be an address that starts with https:// or http://.") from None
        except OSError as error:
            raise ConfigError(f"Cannot read {stored}: {error.strerror}. Run as its owner.") from None
        except UnicodeError:
            raise ConfigError(f"{stored} is not UTF-8. Save it again as UTF-8.") from None
        settings.home = expand_home(settings.home).resolve()
        settings.config = settings.config and expand_home(settings.config)
        settings.private_key_path = settings.private_key_path and expand_home(settings.private_key_path)
        settings.public_url = settings.public_url.rstrip("/")
        return settings

    def source_of(self, name: str) -> str:
        """Where a setting's value came from: `environment`, `default` or the path of `app.env`."""
        if os.environ.get(f"ZERO_{name.upper()}"):
            return "environment"
        is_default = name == "home" or getattr(self, name) == type(self).model_fields[name].default
        return "default" if is_default else str(self.app_path)

    @property
    def app_path(self) -> Path:
        return self.home / "app.env"

    def store_app(self, values: Mapping[str, str]) -> None:
        """Creates `app.env` atomically, never over an old one. Shells, Compose and systemd can read it."""
        lines = (f"ZERO_{name.upper()}='{value}'".replace("\n", "\\n") for name, value in values.items())
        write_file(self.app_path, "\n".join([*lines, ""]).encode(), replace=False, mode=0o600)

    @property
    def can_store_public_url(self) -> bool:
        """Whether `app.env` decides the public address."""
        return (
            self.source_of("app_id") == str(self.app_path) and self.source_of("public_url") != "environment"
        )

    def store_public_url(self, url: str) -> None:
        """Changes that one variable in `app.env`, and keeps whatever else the operator wrote there."""
        try:
            lines = self.app_path.read_text("utf-8-sig").splitlines()
            kept = [line for line in lines if not _PUBLIC_URL_LINE.match(line)]
            text = "\n".join([*kept, f"ZERO_PUBLIC_URL='{url}'\n"])
            write_file(self.app_path.resolve(), text.encode(), replace=True, mode=0o600)
        except OSError as error:
            fix = f"Set ZERO_PUBLIC_URL to {url} yourself."
            raise ConfigError(f"Cannot write {self.app_path}: {error.strerror}. {fix}") from None

    def current_public_url(self) -> str:
        """Follows `app.env`, so that every process that reads it takes up a change with no restart."""
        with suppress(OSError, ConfigError):
            if self.can_store_public_url:
                status = self.app_path.stat()
                return self._public_url_in(self.app_path, (status.st_ino, status.st_mtime_ns))
        return self.public_url

    @classmethod
    @lru_cache(1)
    def _public_url_in(cls, stored: Path, _version: tuple[int, int]) -> str:
        return cls._read(stored).public_url

    @property
    def missing_for_app(self) -> list[str]:
        needed = {
            "ZERO_APP_ID": self.app_id,
            "ZERO_PRIVATE_KEY_PATH (or ZERO_PRIVATE_KEY)": self.private_key or self.private_key_path,
            "ZERO_WEBHOOK_SECRET": self.webhook_secret,
        }
        return [name for name, value in needed.items() if not value]

    @property
    def has_no_app(self) -> bool:
        return not (self.app_id or self.private_key or self.private_key_path or self.webhook_secret)

    @property
    def allowed_owners(self) -> frozenset[str]:
        """ZERO_OWNERS, in lower case. Empty allows everyone who can install the App."""
        return frozenset(name.removeprefix("@") for name in self.owners.lower().replace(",", " ").split())

    @property
    def config_path(self) -> Path:
        return self.config or self.home / "config.yml"

    def read_config(self) -> Config:
        if self.config is None and not self.config_path.exists():
            return Config()
        content = read_file(self.config_path, "ZERO_CONFIG", yamlfile.MAX_BYTES + 1)
        config = yamlfile.load(Config, content, str(self.config_path))
        key_files = filter(None, (each.key_file for each in config.connections.values()))
        for path in (*key_files, *config.sandbox.mounts, *config.sandbox.writable):
            expand_home(path)  # Refuses a misspelt `~user` here, for all that use these paths later.
        return config

    def read_private_key(self) -> str:
        """The App's key. The path takes precedence, so that it can replace the key that setup stored."""
        if not self.private_key_path:
            return self.private_key
        content = read_file(self.private_key_path, "ZERO_PRIVATE_KEY_PATH", 100_000)
        return content.decode("utf-8-sig", "replace")


def github_token() -> str | None:
    """The user's own token, from GH_TOKEN, GITHUB_TOKEN or the `gh` command."""
    if token := os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN"):
        return token.strip()
    if not shutil.which("gh"):
        return None
    host = urlsplit(site_url(Settings.load().github_api_url)).netloc
    command = ["gh", "auth", "token", "--hostname", host]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
