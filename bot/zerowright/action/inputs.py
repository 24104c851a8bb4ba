"""The Action's `with:` block, read from the INPUT_* variables."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field

from zerowright.cli.files import expand_home
from zerowright.cli.options import OutputFormat
from zerowright.cli.runs import task_input
from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Autonomy, Effort, Image, ModelApi, Url
from zerowright.core.errors import ConfigError
from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName


class Inputs(ConfigSection):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    prompt: str = ""
    prompt_file: Path | None = None
    provider: str = ""
    api_key: str = Field("", repr=False)
    api_key_env: EnvironmentName | None = None
    model: str | None = None
    mode: AnyCase[Literal["fast", "smart", "deep"]] | None = None
    auto: AnyCase[Autonomy] = "low"
    self_correct: bool = False
    add_dir: str = ""
    worktree: bool = False
    output_format: AnyCase[OutputFormat] = "stream-json"
    deliver: AnyCase[Literal["none", "pr", "ship"]] = "none"
    post_to: AnyCase[Literal["none", "pr-comment", "slack"]] = "none"
    slack_webhook_url: str = Field("", repr=False)
    github_token: str = Field("", repr=False)
    working_directory: Path = Path()
    provider_api_key: str = Field("", repr=False)
    provider_base_url: Url | None = None
    provider_api: AnyCase[ModelApi] | None = None
    thinking: AnyCase[Literal["off", Effort]] = "off"
    image: Image | None = None
    stream: bool = False
    context_path: Path | None = None
    output_path: Path | None = None

    @classmethod
    def load(cls, environ: Mapping[str, str]) -> Self:
        given = {
            name.replace("_", "-"): value
            for name in cls.model_fields
            if (value := environ.get(f"INPUT_{name.upper()}", "").strip())
        }
        inputs = yamlfile.validate(cls, given, "The action's `with:`")
        if problems := "\n".join(inputs._problems()):
            raise ConfigError(problems)
        return inputs

    @property
    def in_context_mode(self) -> bool:
        return bool(self.provider_api_key or self.context_path or self.output_path)

    @property
    def write_roots(self) -> list[Path]:
        names = filter(None, map(str.strip, re.split("[,\n]", self.add_dir)))
        return [expand_home(Path(name)).resolve() for name in names]

    def read_task(self) -> str:
        if self.prompt_file:
            return task_input.from_file(self.prompt_file, "`prompt-file`")
        return task_input.from_text(self.prompt)

    def _problems(self) -> Iterator[str]:
        if bool(self.prompt) == bool(self.prompt_file):
            yield "Give exactly one of `prompt` and `prompt-file`."
        if self.api_key and self.provider_api_key:
            yield "Give `api-key` or `provider-api-key`, not both."
        if self.post_to == "slack" and not self.slack_webhook_url:
            yield "`post-to: slack` needs `slack-webhook-url`."
        if (self.deliver != "none" or self.post_to == "pr-comment") and not self.github_token:
            yield "`deliver` and `post-to: pr-comment` need `github-token`."
        if self.in_context_mode and (self.deliver != "none" or self.mode):
            yield (
                "`deliver` and `mode` are for work on the repository. Remove them, "
                "or use `api-key` without `context-path` and `output-path`."
            )
        if not self.working_directory.is_dir():
            yield "`working-directory` is not a folder. Is actions/checkout missing?"
