"""Starts an agent's program in the sandbox, for every harness that is one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.transcript import decoding
from zerowright.core.errors import AgentFault
from zerowright.sandbox.base import HOME, Mount
from zerowright.workspace.folder import remove


def start(
    assignment: Assignment[Any],
    argv: Sequence[str],
    deadline: Deadline,
    *,
    env: Mapping[str, str],
    stdin: str = "",
    on_stdout: Callable[[bytes], None] | None = None,
) -> int:
    """Gives the exit code, once the program has ended in time."""
    spec = assignment.spec
    finished = assignment.sandbox.run(
        # The shell gives a program that cannot be started its usual exit codes, in any sandbox.
        ["sh", "-c", 'exec "$@"', "sh", *argv],
        replace(spec, env={**spec.env, **env, "ZERO_ROLE": assignment.role, "ZERO_NODE": assignment.node}),
        timeout=deadline.remaining(),
        stdin=stdin.encode(errors="replace"),
        on_stdout=on_stdout,
        on_stderr=decoding(assignment.log.write),
    )
    if finished.timed_out:
        raise deadline.fault()
    return finished.exit_code


def crash(program: str, exit_code: int, complaint: str = "") -> AgentFault:
    if exit_code in (126, 127):
        fix = "It and its interpreter must be executable, and under `sandbox.mounts` in config.yml."
    else:
        fix = "See what it printed with `zerowright logs`."
    return AgentFault("crash", f"`{program}` exited with code {exit_code}{complaint}. {fix}")


@contextmanager
def afresh(
    assignment: Assignment[A], folders: Sequence[str], files: Mapping[str, str], masked: Sequence[str]
) -> Iterator[Assignment[A]]:
    """Covers a CLI's `folders` in HOME with new ones that hold only `files`. What `setup` installed stays."""
    spec = assignment.spec
    fresh = Path(mkdtemp(prefix="agent-", dir=spec.home.parent))
    try:
        for folder in folders:
            (fresh / folder).mkdir(parents=True)
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_text(content, "utf-8")
        mounts = [*spec.mounts, *(Mount(fresh / folder, HOME / folder, writable=True) for folder in folders)]
        yield replace(assignment, spec=replace(spec, mounts=mounts, masked=[*spec.masked, *masked]))
    finally:
        remove(fresh)
