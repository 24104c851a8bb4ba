"""Fills in what a repository's policy leaves out, from the files of one commit."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from pydantic import ValidationError

from zerowright.core.config import yamlfile
from zerowright.core.config.policy import POLICY_PATH, Check, Policy
from zerowright.core.errors import ConfigError
from zerowright.environment.detection import last_resort, tool_versions
from zerowright.environment.detection.affected import affecting_paths
from zerowright.environment.detection.layout import FoundProject, find_projects
from zerowright.environment.detection.project import Project
from zerowright.environment.detection.workflows import read_workflows
from zerowright.environment.manifests import is_manifest
from zerowright.workspace.mirror import Mirror

_MAX_MANIFEST_BYTES = 20_000_000
_USUALLY_READ = re.compile(r"\.github/workflows/.*|[^/]*+(?<=toml|json|\.cfg|\.ini|\.txt)")
_MAX_READ_AHEAD = 100
_ANY_VERSION = "*"
_TASK_RUNNERS = r"make|just|task|[\w-]+\.(?:ba)?sh|(?:scripts?|bin)/\w+"
_CI_ONLY_VARIABLE = re.compile(
    r"(?i)CI|HOME|PATH|TERM|USER|SHELL|TMPDIR|VIRTUAL_ENV|GO(PATH|ROOT|OS|ARCH|FLAGS|TOOLCHAIN)|CC|CXX|NODE_ENV"
    r"|(ZERO|GITHUB|GH|RUNNER|ACTIONS|LD|UV|PIP|POETRY|NPM|YARN|BUNDLE|CARGO|RUST|JAVA|MAVEN|GRADLE|PYTEST)\w*"
    r"|\w*(COLORS?|PROXY|CACHE|CACHE_DIR|_VERSION)"
)
_NAME_THE_COMMAND = f"in `{POLICY_PATH}`: `checks: [{{name: tests, run: ./run-tests.sh}}]`."
_NO_TESTS = f"No tests were detected. Name the command that runs them {_NAME_THE_COMMAND}"
_UNUSABLE = "The detected `{key}` cannot be used: {why}. Name the command that runs the tests "


def policy_at(mirror: Mirror, commit: str) -> tuple[Policy, list[str]]:
    """The commit's policy, with missing `setup` and `checks` detected, and notes on what was detected."""
    return complete_policy(Policy.parse(mirror.read(commit, POLICY_PATH, yamlfile.MAX_BYTES)), mirror, commit)


def complete_policy(policy: Policy, mirror: Mirror, commit: str) -> tuple[Policy, list[str]]:
    """Detects what the policy leaves out. Also returns notes on what was detected."""
    if _says_how_to_install(policy) and policy.checks is not None:
        return policy, []

    files = mirror.files(commit)
    # Reading these together takes two git processes, and not two for each.
    usual = mirror.read_all(commit, islice(filter(_USUALLY_READ.fullmatch, files), _MAX_READ_AHEAD), 100_000)

    @cache
    def read(path: str) -> bytes | None:
        try:
            return usual[path] if path in usual else mirror.read(commit, path, limit=_MAX_MANIFEST_BYTES)
        except ConfigError:
            return None

    return complete_from(policy, Project(files, read))


def complete_from(policy: Policy, repository: Project) -> tuple[Policy, list[str]]:
    """The same as `complete_policy`, for files that need not be in git."""
    ci = read_workflows(repository)
    projects = find_projects(repository, ci)
    if _says_how_to_install(policy):
        projects = [each for each in projects if not each.plan.needs_setup]
    found: dict[str, Any] = {}
    checks = policy.checks
    if checks is None:
        checks = found["checks"] = _checks(projects, repository) or last_resort.checks(repository, ci)
    if not _says_how_to_install(policy):
        needed = [each for each in projects if _is_needed(each, checks, are_detected=policy.checks is None)]
        found |= _installation(needed, repository)
        if policy.checks is None:
            found["services"], in_ci = _services_and_env(needed)
            found["env"] = in_ci | found["env"]
            found["tests"] = [pattern for each in needed for pattern in _anchored(each, each.plan.tests)]
    try:
        Policy(**found)
    except ValidationError as error:
        problem = error.errors()[0]
        note = _UNUSABLE.format(key=problem["loc"][0] if problem["loc"] else "checks", why=problem["msg"])
        return policy.model_copy(update={"checks": policy.checks or []}), [note + _NAME_THE_COMMAND]
    if "services" in policy.model_fields_set:
        found.pop("services", None)
    merged = {
        "tools": found.get("tools", {}) | policy.tools,
        "env": found.get("env", {}) | policy.env,
        "manifests": [*found.get("manifests", []), *policy.manifests],
        "tests": [*found.get("tests", []), *policy.tests],
    }
    return policy.model_copy(update=found | merged), list(_notes(found, policy))


def _says_how_to_install(policy: Policy) -> bool:
    """`install` and `setup` are detected together or not at all, since one builds on the other."""
    return policy.install is not None or policy.setup is not None


def _checks(projects: Sequence[FoundProject], repository: Project) -> list[Check]:
    checks: dict[str, Check] = {}
    for found in projects:
        activate = f"{found.plan.activate} && " if found.folder and found.plan.activate else ""
        for check in found.plan.checks:
            folder = "/".join(filter(None, (found.folder, check.dir)))
            name = f"{check.name} in {folder[-70:]}" if folder else check.name
            update = {"name": name, "run": activate + check.run, "dir": folder}
            checks.setdefault(name, check.model_copy(update=update))
    paths = affecting_paths(repository, {check.dir for check in checks.values()})
    return [check.model_copy(update={"paths": paths.get(check.dir, [])}) for check in checks.values()]


def _is_needed(found: FoundProject, checks: Sequence[Check], *, are_detected: bool) -> bool:
    if are_detected and found.plan.checks:
        return True
    if not found.plan.serves_other_checks:
        return False
    programs = rf"(?<![\w.-])(?:{found.ecosystem.PROGRAMS}|{_TASK_RUNNERS})(?![\w.-])"
    return any(re.search(programs, check.run) for check in checks if not (are_detected and check.dir))


def _installation(projects: Sequence[FoundProject], repository: Project) -> dict[str, Any]:
    tools: dict[str, str] = {}
    for found in projects:
        for tool, declared in found.ecosystem.tools(found.project).items():
            if tools.get(tool, _ANY_VERSION) == _ANY_VERSION:
                tools[tool] = tool_versions.choose(tool, declared, found.project, repository) or _ANY_VERSION
    manifests = [pattern for found in projects for pattern in _anchored(found, found.plan.manifests)]
    return {
        "tools": tools,
        "install": [command for found in projects for command in _from_root(found, found.plan.install)],
        "manifests": [pattern for pattern in manifests if not is_manifest(pattern[1:])],
        "env": {name: value for found in projects for name, value in found.plan.env.items()},
        "setup": [command for found in projects for command in _from_root(found, found.plan.setup)],
    }


def _anchored(found: FoundProject, paths: Sequence[str]) -> list[str]:
    return [f"/{found.folder}/{path}".replace("//", "/") for path in paths]


def _from_root(found: FoundProject, commands: Sequence[str]) -> list[str]:
    if not (found.folder and commands):
        return list(commands)
    return [
        "; ".join(filter(None, [f"cd {shlex.quote(f'./{found.folder}')}", found.plan.activate, *commands]))
    ]


def _services_and_env(projects: Sequence[FoundProject]) -> tuple[list[str], dict[str, str]]:
    """The services and variables that CI gives the tests: in its first job, and its first with services."""
    services: dict[str, None] = {}
    env: dict[str, str] = {}
    for found in projects:
        jobs = found.project.ci.jobs
        for job in [*jobs[:1], *[job for job in jobs if job.services][:1]]:
            tests = [each for each in job.commands if re.search(found.ecosystem.TEST_COMMAND, each.text)]
            services |= dict.fromkeys(job.services)
            for variables in [(tests or job.commands)[-1].env, *job.services.values()]:
                env = {**variables, **env}
    usable = {
        name: value
        for name, value in env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        and not (_CI_ONLY_VARIABLE.fullmatch(name) or "$" in value or "/home/runner" in value)
    }
    return list(services), usable


def _notes(found: dict[str, Any], policy: Policy) -> Iterator[str]:
    if "checks" in found:
        names = ", ".join(f"`{check.name}`" for check in found["checks"])
        yield f"No checks are configured, so these were detected: {names}." if names else _NO_TESTS
    if commands := [*found.get("install", ()), *found.get("setup", ())]:
        yield f"The setup was detected: {', then '.join(f'`{command}`' for command in commands)}."
    tools = [
        f"{tool} `{version}`"
        for tool, version in found.get("tools", {}).items()
        if tool not in policy.tools and version != _ANY_VERSION
    ]
    if needs := [*tools, *found.get("services", ())]:
        yield f"The project's files ask for {', '.join(needs)}."
