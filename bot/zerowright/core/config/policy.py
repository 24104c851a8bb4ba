"""The repository's file, `.github/zero.yml`."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Autonomy, Config, Image, RunLimits
from zerowright.core.evidence import Grade
from zerowright.core.records import AnyCase, ConfigSection, OneOrMore

POLICY_PATH = ".github/zero.yml"

ShellCommand = Annotated[
    str,
    Field(min_length=1, max_length=20_000, pattern=r"^[^\x00]*$"),
    # `true` and `false` are programs too.
    BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value),
]


def _no_url(name: str) -> str:
    if "/" in name:
        raise ValueError("must be the name of one of the operator's sinks, not an address")
    return name


def _bare_host(name: str) -> str:
    if not re.fullmatch(r"(\*\.[a-z0-9_-]+\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
        raise ValueError("must be a host's name or `*.example.org`, with no scheme, port or path")
    return name


class Check(ConfigSection):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    run: ShellCommand
    """A shell command. It may write JUnit XML to the path in $ZERO_JUNIT."""
    minutes: Annotated[float, Field(gt=0, le=360)] = 20
    """How long it may run."""


class PullOptions(ConfigSection):
    base: str | None = None
    """The branch to start from and to merge into. The default branch when left out."""
    labels: OneOrMore[str] = []
    reviewers: OneOrMore[str] = []
    """Logins, and teams as `organisation/team`."""
    branch_prefix: Annotated[str, Field(pattern=r"^([\w-]+[/.])*[\w-]*$", max_length=60)] = "zero/"
    body: Annotated[str, Field(max_length=10_000)] | None = None
    """Follows the receipt, with {{issue_number}}, {{issue_title}} and {{issue_reference}} filled in."""


class CiOptions(ConfigSection):
    grace_seconds: Annotated[float, Field(ge=0, le=3600)] = 30
    """How long CI has to show itself, where the base branch requires no check."""
    deadline_minutes: Annotated[float, Field(gt=0, le=2880)] = 120


class Schedule(ConfigSection):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    cron: str
    """Five fields, in UTC."""
    prompt: str | None = None
    prompt_file: str | None = None
    graph: AnyCase[str] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        # Few policies have a schedule, and every command reads a policy.
        from croniter import croniter

        if len(self.cron.split()) != 5 or not croniter.is_valid(self.cron, strict=True):
            raise ValueError('needs a `cron` of five fields that can come about, such as "0 3 * * *"')
        if bool(self.prompt) == bool(self.prompt_file):
            raise ValueError("needs either `prompt` or `prompt_file`")
        return self


class Policy(ConfigSection):
    setup: OneOrMore[ShellCommand] | None = None
    """Shell commands that install the project and its dependencies."""
    checks: Annotated[list[Check], Field(max_length=50)] | None = None
    accept: OneOrMore[AnyCase[Grade]] = [Grade.PROVEN, Grade.CHECKED]
    """The grades that count as verified."""
    protected: OneOrMore[str] = []
    """Paths that no agent may change, as gitignore patterns, beside .github/**."""
    fixtures: OneOrMore[str] = []
    """Paths that may hold things which look like credentials, as gitignore patterns."""
    tests: OneOrMore[str] = []
    """More test files and runner configuration, as gitignore patterns."""
    autonomy: AnyCase[Autonomy] = "low"
    """What workers may reach: the hosts that `setup` uses, those and `hosts`, or any public host."""
    hosts: OneOrMore[AnyCase[Annotated[str, Field(max_length=253), AfterValidator(_bare_host)]]] = []
    """Public hosts that workers may reach from `autonomy: medium` up: `host` or `*.suffix`."""
    image: Image | None = None
    """A pick among the operator's container images."""
    graph: AnyCase[str] = "auto"
    """The graph for a task whose order names none."""
    roles: dict[str, str] = {}
    """The runtime of a role or node, among the operator's."""
    limits: RunLimits = RunLimits()
    """These can lower the operator's, and never raise them."""
    deliver: AnyCase[Literal["pr", "ship"]] = "pr"
    """`ship` also merges what a label or a schedule ordered, once it is verified and CI is green."""
    merge_method: AnyCase[Literal["squash", "merge", "rebase"]] | None = None
    """The first of these three that the repository allows, when left out."""
    pull_request: PullOptions = PullOptions()
    ci: CiOptions = CiOptions()
    schedules: Annotated[list[Schedule], Field(max_length=20)] = []
    notify: OneOrMore[Annotated[str, AfterValidator(_no_url)]] | None = None
    """The operator's sinks to tell, by name. All that want this repository when left out."""
    bots: OneOrMore[AnyCase[str]] = []
    """Bots whose commands count, as in `renovate[bot]`."""
    on_pull_request: AnyCase[Literal["verify", "review"]] | None = None
    """What to do unasked when a pull request from one of the repository's own branches opens or changes."""

    @classmethod
    def parse(cls, content: bytes | None) -> Self:
        return yamlfile.load(cls, content or b"", POLICY_PATH)

    @property
    def all_protected(self) -> list[str]:
        return [".github/**", *self.protected]

    def autonomy_under(self, ceiling: Autonomy) -> Autonomy:
        return min(self.autonomy, ceiling, key=get_args(Autonomy).index)

    @field_validator("accept")
    @classmethod
    def _never_failed(cls, grades: list[Grade]) -> list[Grade]:
        if Grade.FAILED in grades:
            raise ValueError("cannot hold `failed`: a change that breaks a check is never verified")
        return grades

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        for key in ("checks", "schedules"):
            names = [each.name for each in getattr(self, key) or []]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"`{key}` has two named `{twice[0]}`. Rename one")
        return self


class Overruled(NamedTuple):
    what: str
    fix: str


def overruled(policy: Policy, config: Config) -> Iterator[Overruled]:
    if (granted := policy.autonomy_under(config.autonomy)) != policy.autonomy:
        yield Overruled(
            f"The operator caps `autonomy` at `{granted}`, though the policy asks for `{policy.autonomy}`.",
            "Lower it, or raise it in config.yml.",
        )
    if policy.image and not config.sandbox.in_container:
        yield Overruled(
            "The policy's `image` is not used, since the operator's sandbox is not a container.",
            "Remove it, or set `sandbox.kind` in config.yml.",
        )
    if policy.deliver == "ship" and not config.ship:
        yield Overruled(
            "The policy's `deliver: ship` merges nothing, since the operator has turned merging off.",
            "Remove it, or set `ship: true` in config.yml.",
        )
