"""Fills in what a repository's policy leaves out, from the files of one commit."""

import re
import shlex
from collections.abc import Iterator
from functools import cache

from zerowright.core.config.policy import POLICY_PATH, Check, Policy
from zerowright.core.errors import ConfigError
from zerowright.environment.detection import cargo, go, make, node, python
from zerowright.environment.detection.project import Plan, Project
from zerowright.workspace.mirror import Mirror

_MAX_MANIFEST_BYTES = 20_000_000
_MAX_COMMAND_LENGTH = 5000
_SUBPROJECT_FOLDERS = ("api", "app", "backend", "client", "frontend", "server", "ui", "web")
"""Folders in which a repository usually keeps a project of another ecosystem."""
_TASK_RUNNERS = r"make|just|task|[\w-]+\.(?:ba)?sh|(?:scripts?|bin)/\w+"

_NO_TESTS = (
    f"No tests were detected. Name the command that runs them in `{POLICY_PATH}`: "
    "`checks: [{name: tests, run: ./run-tests.sh}]`."
)


def complete_policy(policy: Policy, mirror: Mirror, commit: str) -> tuple[Policy, list[str]]:
    """Detects `setup` and `checks` if the policy lacks them. Also returns notes on what was detected."""
    if policy.setup is not None and policy.checks is not None:
        return policy, []

    @cache
    def read(path: str) -> bytes | None:
        try:
            return mirror.read(commit, path, limit=_MAX_MANIFEST_BYTES)
        except ConfigError:
            return None

    return complete_from(policy, Project(mirror.files(commit), read))


def complete_from(policy: Policy, project: Project) -> tuple[Policy, list[str]]:
    """The same as `complete_policy`, for files that need not be in git."""
    plans = [(programs, plan) for programs, plan in _plans(project) if _is_runnable(plan)]
    setup, checks, notes = policy.setup, policy.checks, []
    if checks is None:
        found = {name: run for _, plan in plans for name, run in plan.checks.items()}
        checks = [Check(name=name, run=run) for name, run in (found or make.plan(project).checks).items()]
        names = ", ".join(f"`{check.name}`" for check in checks)
        notes.append(f"No checks are configured, so these were detected: {names}." if checks else _NO_TESTS)
    if setup is None:
        needed = [plan for programs, plan in plans if any(_calls(check, programs) for check in checks)]
        setup = [command for plan in needed for command in plan.setup]
        if setup:
            notes.append(f"The setup was detected: {', then '.join(f'`{command}`' for command in setup)}.")
    return policy.model_copy(update={"setup": setup, "checks": checks}), notes


def _plans(project: Project) -> Iterator[tuple[str, Plan]]:
    """Each project's plan, with a pattern for the programs that need its setup."""
    for ecosystem in (python, node, go, cargo):
        at_root = ecosystem.plan(project)
        subprojects = [
            (folder, ecosystem.plan(project.within(folder)))
            for folder in _SUBPROJECT_FOLDERS
            if any(f"{folder}/{name}" in project.paths for name in ecosystem.MANIFESTS)
        ]
        is_declared = any(name in project.paths for name in ecosystem.MANIFESTS)
        if not subprojects or (is_declared and at_root.checks):
            yield ecosystem.PROGRAMS, at_root
            continue
        yield ecosystem.PROGRAMS, Plan(at_root.setup)
        for folder, plan in subprojects:
            yield ecosystem.PROGRAMS, _in_folder(plan, folder)


def _in_folder(plan: Plan, folder: str) -> Plan:
    # Only a `.venv` at the root is put on PATH for us.
    uses_venv = any("venv" in command for command in plan.setup)
    enter = f"cd {shlex.quote(folder)} && " + ('export PATH="$PWD/.venv/bin:$PATH" && ' if uses_venv else "")
    setup = enter + " && ".join(f"({step})" if "||" in step else step for step in plan.setup)
    checks = {f"{name} in {folder}": enter + run for name, run in plan.checks.items()}
    return Plan([setup] if plan.setup else [], checks)


def _is_runnable(plan: Plan) -> bool:
    commands = [*plan.setup, *plan.checks.values()]
    return all(len(command) <= _MAX_COMMAND_LENGTH and command.isprintable() for command in commands)


def _calls(check: Check, programs: str) -> bool:
    return bool(re.search(rf"(?<![\w.-])(?:{programs}|{_TASK_RUNNERS})(?![\w.-])", check.run))
