"""The repository's file, `.github/zero.yml`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Autonomy, Config, Image, RunLimits
from zerowright.core.evidence import Grade
from zerowright.core.path_patterns import PathPatterns
from zerowright.core.records import AnyCase, ConfigSection, EnvironmentName, OneOrMore, on_mismatch

POLICY_PATH = ".github/zero.yml"

_BOOLEAN_AS_TEXT = BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
_FALSE_AS_OFF = BeforeValidator(lambda value: "off" if value is False else value)  # YAML 1.1 reads it so.
ShellCommand = Annotated[
    str,
    Field(min_length=1, max_length=20_000, pattern=r"^[^\x00]*$"),
    _BOOLEAN_AS_TEXT,  # `true` and `false` are programs too.
]

# A decimal must be quoted, since YAML reads `3.10` as 3.1.
_INTEGER_AS_TEXT = BeforeValidator(lambda value: str(value) if type(value) is int else value)
EnvironmentValue = Annotated[
    str, Field(max_length=10_000, pattern=r"^[^\x00]*$"), _INTEGER_AS_TEXT, _BOOLEAN_AS_TEXT
]
BranchPrefix = Annotated[
    str,
    Field(pattern=r"^([\w-]+[/.])*[\w-]*$", max_length=60),
    on_mismatch("must be the start of a branch's name, such as `zero/`"),
]


def _number_or_names(value: object) -> object:
    """Gives one message for a bad value, where pydantic would give one for each form."""
    if isinstance(value, str):
        value = int(value) if value.isdecimal() else [value]
    are_names = isinstance(value, list) and value and all(isinstance(each, str) and each for each in value)
    if not (are_names or (type(value) is int and value >= 1)):
        raise ValueError("must be a number from 1, or a list of runtimes such as `[default, codex]`")
    return value


Attempts = Annotated[Annotated[int, Field(ge=1)] | list[str], BeforeValidator(_number_or_names)]
"""A number of attempts, or the runtime of each."""


def _no_url(name: str) -> str:
    if "/" in name:
        raise ValueError("must be the name of one of the operator's sinks, not an address")
    return name


def _bare_host(name: str) -> str:
    if not re.fullmatch(r"(\*\.[a-z0-9_-]+\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
        raise ValueError("must be a host's name or `*.example.org`, with no scheme, port or path")
    return name


def _inside_repository(folder: str) -> str:
    path = PurePosixPath(folder)
    if path.is_absolute() or ".." in path.parts or not folder.isprintable():
        raise ValueError("must be a folder within the repository, such as `services/api`")
    return "/".join(path.parts)


class Check(ConfigSection):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    """The check's name in the receipt. No two checks may share one."""
    run: ShellCommand
    """A shell command. If it writes JUnit XML to the path in `$ZERO_JUNIT`, it is compared test by test."""
    minutes: Annotated[float, Field(gt=0, le=360)] = 20
    """How long the check may run."""
    dir: Annotated[str, Field(max_length=1_000), AfterValidator(_inside_repository)] = ""
    """The folder in which to run it. Default: the repository's root."""
    paths: OneOrMore[str] = []
    """The check is skipped unless a changed file matches one of these gitignore patterns."""


class PullOptions(ConfigSection):
    base: str | None = None
    """The branch to start from and to merge into. Default: the repository's default branch."""
    labels: OneOrMore[str] = []
    """Labels to add to the pull request."""
    reviewers: OneOrMore[str] = []
    """Whom to ask for a review: logins, and teams as `organisation/team`."""
    branch_prefix: BranchPrefix = "zero/"
    """The start of the name of the pull request's branch."""
    body: Annotated[str, Field(max_length=10_000)] | None = None
    """Text after the receipt. It may use `{{issue_number}}`, `{{issue_title}}` and `{{issue_reference}}`."""


class ReviewOptions(ConfigSection):
    skip_drafts: bool = False
    """`on_pull_request` waits until a draft is marked as ready."""
    skip_authors: OneOrMore[AnyCase[str]] = []
    """`on_pull_request` skips the pull requests of these logins, such as `dependabot[bot]`."""
    skip_labels: OneOrMore[str] = []
    """`on_pull_request` skips a pull request while it has one of these labels."""
    ignore_paths: OneOrMore[str] = []
    """Files to leave out of the review of a person's pull request, as gitignore patterns."""

    def ignores(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that `ignore_paths` matches."""
        return set(PathPatterns(self.ignore_paths).match_files(paths))


class CiOptions(ConfigSection):
    grace_seconds: Annotated[float, Field(ge=0, le=3600)] = 30
    """How long to wait for CI to start, when the base branch requires no check."""
    deadline_minutes: Annotated[float, Field(gt=0, le=2880)] = 120
    """How long to wait for CI to finish."""
    ignore: OneOrMore[str] = []
    """The names of optional checks, which neither block a merge nor get repaired. `*` matches any text."""


class Schedule(ConfigSection):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    """The schedule's name. No two schedules may share one."""
    cron: str
    """When to run: a cron expression of five fields, in UTC."""
    prompt: str | None = None
    """The task. Give either this or `prompt_file`."""
    prompt_file: str | None = None
    """The path of a file in the repository that holds the task."""
    graph: AnyCase[str] | None = None
    """The graph to run. Default: the policy's `graph`."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        # Few policies have a schedule, and every command reads a policy.
        from croniter import croniter

        if len(self.cron.split()) != 5 or not croniter.is_valid(self.cron, strict=True):
            raise ValueError('needs a valid `cron` of five fields, such as "0 3 * * *"')
        if bool(self.prompt) == bool(self.prompt_file):
            raise ValueError("needs either `prompt` or `prompt_file`")
        return self


class Policy(ConfigSection):
    tools: dict[AnyCase[str], str] = {}
    """The version of each language or tool, in quotes, as in `python: "3.12"`. Default: detected."""
    install: OneOrMore[ShellCommand] | None = None
    """Shell commands that fetch dependencies. Their result is reused while the manifests are unchanged."""
    manifests: OneOrMore[str] = []
    """More files that `install` reads, besides the usual manifests and lock files, as gitignore patterns."""
    setup: OneOrMore[ShellCommand] | None = None
    """Shell commands that build one commit, after `install`. Default: detected, unless `install` is given."""
    services: OneOrMore[AnyCase[Literal["postgres", "mysql", "redis"]]] = []
    """Servers to start for each check and agent. They set `DATABASE_URL` and `REDIS_URL`."""
    env: dict[EnvironmentName, EnvironmentValue] = {}
    """Environment variables for `install`, `setup`, checks and agents."""
    checks: Annotated[list[Check], Field(max_length=50)] | None = None
    """The tests and linters that Zerowright runs on a change. Default: detected."""
    accept: OneOrMore[AnyCase[Grade]] = [Grade.PROVEN, Grade.CHECKED]
    """The grades that count as verified. `failed` is refused."""
    mutants: Annotated[int, Field(ge=0)] = 12
    """The most deliberate faults to try the tests on, in the lines that a change adds. 0 turns this off."""
    attempts: Attempts = 1
    """How many workers try a task side by side, or the runtime of each. The best evidence wins."""
    independent_tests: bool = True
    """Whether a test author writes tests from the task alone, in the graphs that have one."""
    protected: OneOrMore[str] = []
    """Paths that no agent may change, besides `.github/**`, as gitignore patterns. `!pattern` lifts one."""
    fixtures: OneOrMore[str] = []
    """Paths to which a change may add text that looks like a credential, as gitignore patterns."""
    tests: OneOrMore[str] = []
    """More paths to treat as test files or test runner configuration, as gitignore patterns."""
    autonomy: AnyCase[Autonomy] = "low"
    """What worker agents may reach: hosts that `setup` used (`low`), also `hosts`, or any public host."""
    hosts: OneOrMore[AnyCase[Annotated[str, Field(max_length=253), AfterValidator(_bare_host)]]] = []
    """Public hosts that worker agents may reach from `autonomy: medium` up: `host` or `*.suffix`."""
    image: Image | None = None
    """The container image to use, from the operator's `sandbox.images`."""
    graph: AnyCase[str] = "auto"
    """The graph to run, unless a label, command or flag names another."""
    roles: dict[AnyCase[str], str] = {}
    """The runtime for a role or node, from the operator's `runtimes`."""
    limits: RunLimits = RunLimits()
    """Limits below the operator's. A key that is left out or set higher gets the operator's value."""
    deliver: AnyCase[Literal["pr", "ship"]] = "pr"
    """`ship` also merges the pull request of a label or schedule, once it is verified and CI is green."""
    merge_method: AnyCase[Literal["squash", "merge", "rebase"]] | None = None
    """How to merge. Default: the first of these that the repository allows."""
    pull_request: PullOptions = PullOptions()
    """How Zerowright's pull requests are opened."""
    ci: CiOptions = CiOptions()
    """How long to wait for the repository's own CI."""
    schedules: Annotated[list[Schedule], Field(max_length=20)] = []
    """Tasks that start at set times."""
    notify: OneOrMore[Annotated[str, AfterValidator(_no_url)]] | None = None
    """The names of the operator's sinks to notify. Default: all whose filters match this repository."""
    bots: OneOrMore[AnyCase[str]] = []
    """Bots that may give commands, such as `renovate[bot]`."""
    on_pull_request: AnyCase[Literal["verify", "review"]] | None = None
    """Run this command whenever a pull request from one of the repository's own branches opens or changes."""
    review: ReviewOptions = ReviewOptions()
    """Which pull requests and files are not reviewed. A command such as `/zero review` is never skipped."""
    on_review: Annotated[AnyCase[Literal["fix", "off"]], _FALSE_AS_OFF] = "fix"
    """Whether a review that requests changes on Zerowright's own pull request starts a fix."""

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


class IgnoredSetting(NamedTuple):
    what: str
    fix: str


def ignored_settings(policy: Policy, config: Config) -> Iterator[IgnoredSetting]:
    if (granted := policy.autonomy_under(config.autonomy)) != policy.autonomy:
        yield IgnoredSetting(
            f"The operator caps `autonomy` at `{granted}`, though the policy asks for `{policy.autonomy}`.",
            "Lower it, or raise it in config.yml.",
        )
    if policy.image and not config.sandbox.in_container:
        yield IgnoredSetting(
            "The policy's `image` is not used, since the operator's sandbox is not a container.",
            "Remove it, or set `sandbox.kind` in config.yml.",
        )
    if policy.deliver == "ship" and not config.ship:
        yield IgnoredSetting(
            "The policy's `deliver: ship` merges nothing, since the operator has turned merging off.",
            "Remove it, or set `ship: true` in config.yml.",
        )
