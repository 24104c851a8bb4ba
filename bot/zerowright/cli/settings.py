"""The ZERO_* environment variables."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from zerowright.core import yamlfile
from zerowright.core.config import Config, Url
from zerowright.core.errors import ConfigError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ZERO_", env_ignore_empty=True, str_strip_whitespace=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_state_path("zerowright"))
    config: Path | None = None
    database_url: str = Field("", repr=False)
    app_id: str = ""
    private_key: str = Field("", repr=False)
    private_key_path: Path | None = None
    webhook_secret: str = Field("", repr=False)
    api_token: str = Field("", repr=False)
    github_api_url: Url = "https://api.github.com"

    @classmethod
    def load(cls) -> Self:
        try:
            settings = cls()
        except ValidationError as error:
            name = f"ZERO_{error.errors()[0]['loc'][0]}".upper()
            raise ConfigError(f"{name} must be an address that starts with https:// or http://.") from None
        settings.home = settings.home.expanduser().resolve()
        return settings

    @property
    def from_environment(self) -> set[str]:
        return {name for name in type(self).model_fields if os.environ.get(f"ZERO_{name.upper()}")}

    @property
    def config_path(self) -> Path:
        return self.config or self.home / "config.yml"

    def read_config(self) -> Config:
        if self.config is None and not self.config_path.exists():
            return Config()
        content = read(self.config_path, "ZERO_CONFIG", yamlfile.MAX_BYTES + 1)
        return yamlfile.load(Config, content, str(self.config_path))

    def read_private_key(self) -> str:
        if self.private_key or not self.private_key_path:
            return self.private_key
        return read(self.private_key_path, "ZERO_PRIVATE_KEY_PATH", 100_000).decode("utf-8-sig", "replace")


def github_token() -> str | None:
    if token := os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN"):
        return token.strip()
    if not shutil.which("gh"):
        return None
    host = urlsplit(Settings.load().github_api_url).netloc.removeprefix("api.")
    asked = subprocess.run(
        ["gh", "auth", "token", "--hostname", host], capture_output=True, text=True, check=False
    )
    return asked.stdout.strip() or None


def read(path: Path, setting: str, limit: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check {setting}.") from None
