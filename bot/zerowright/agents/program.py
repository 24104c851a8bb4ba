"""Shared by the harnesses that run a program: starts it in the sandbox, and validates its answer."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pydantic import ValidationError

from zerowright.agents.base import MAX_CORRECTIONS, A, Assignment, Deadline
from zerowright.agents.transcript import utf8_writer
from zerowright.core.agent_events import diagnostic
from zerowright.core.errors import AgentFault
from zerowright.core.surrogates import well_formed, well_formed_json
from zerowright.sandbox.base import HOME, Mount
from zerowright.workspace.folder import remove

MAX_ANSWER_BYTES = 1_000_000
MAX_PROBLEMS_SHOWN = 10
MAX_BRACES_TRIED = 2_000

ON_LAST_LINE = "The last line of your standard output must be your answer: one JSON object, on one line"
IN_FINAL_MESSAGE = (
    "You work alone, and nobody replies to your messages. "
    "Your final message must end with your answer: one JSON object"
)

_HOW_TO_ANSWER = """

## How to answer
Role: {role}. Node: {node}.
{where}, with this schema.

{schema}
"""

_CORRECTION = """
You did this job already, and the files are as you left them, but your answer was not valid: {problem}.
Answer again.
"""


def ask_until_valid(assignment: Assignment[A], program: str, where: str, attempt: Callable[[str], str]) -> A:
    """Retries an invalid answer, saying what was wrong. `attempt` takes a prompt and returns JSON, or ""."""
    schema = json.dumps(assignment.answer.model_json_schema())
    how = _HOW_TO_ANSWER.format(role=assignment.role, node=assignment.node, where=where, schema=schema)
    correction = ""
    for _ in range(1 + MAX_CORRECTIONS):
        prompt = assignment.prompt + how + correction
        assignment.log.prompt(prompt)
        if answer := attempt(prompt):
            try:
                return assignment.answer.model_validate_json(well_formed_json(answer))
            except ValidationError as error:
                problem = _explain(error)
        else:
            problem = f"it did not end with a JSON object of at most {MAX_ANSWER_BYTES // 1_000_000} MB"
        assignment.log.report(diagnostic(f"not a valid answer: {problem}\n{answer}".strip()))
        correction = _CORRECTION.format(problem=problem)
    raise AgentFault(
        "malformed",
        f"`{program}` gave no valid answer after {MAX_CORRECTIONS} corrections: {problem}. {where}.",
    )


def last_json_object(message: str) -> str:
    """The JSON object at the end of a message, fenced or not. An earlier one may only be a quotation."""
    text = well_formed(message[-MAX_ANSWER_BYTES:])
    end = text.rfind("}") + 1
    starts = [match.start() for match in re.finditer(r'\{\s*["}]', text)]
    for start in reversed(starts[-MAX_BRACES_TRIED:]):
        try:
            if json.JSONDecoder().raw_decode(text, start)[1] == end:
                return text[start:end]
        except ValueError:
            continue
        except RecursionError:
            break
    return ""


def _explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the answer'}: {problem['msg']}"
        for problem in error.errors()[:MAX_PROBLEMS_SHOWN]
    )


def run(
    assignment: Assignment[Any],
    argv: Sequence[str],
    deadline: Deadline,
    *,
    env: Mapping[str, str],
    stdin: str = "",
    on_stdout: Callable[[bytes], None] | None = None,
) -> int:
    """Runs the program in the sandbox and returns its exit code. Raises `AgentFault` at the deadline."""
    spec, about = assignment.spec, {"ZERO_ROLE": assignment.role, "ZERO_NODE": assignment.node}
    if assignment.role == "worker":
        about["ZERO_ATTEMPT"] = str(assignment.attempt)
    finished = assignment.sandbox.run(
        # The shell gives a program that cannot be started its usual exit codes, in any sandbox.
        ["sh", "-c", 'exec "$@"', "sh", *argv],
        replace(spec, env={**spec.env, **env, **about}),
        timeout=deadline.remaining(),
        stdin=stdin.encode(errors="replace"),
        on_stdout=on_stdout,
        on_stderr=utf8_writer(assignment.log.write),
    )
    if finished.timed_out:
        raise deadline.fault()
    return finished.exit_code


def crash_fault(program: str, exit_code: int, detail: str = "") -> AgentFault:
    if exit_code in (126, 127):
        fix = "It and its interpreter must be executable, and under `sandbox.mounts` in config.yml."
    else:
        fix = "The run's log shows what it printed: `zerowright logs RUN`."
    return AgentFault("crash", f"`{program}` exited with code {exit_code}{detail}. {fix}")


@contextmanager
def clean_settings(
    assignment: Assignment[A], folders: Sequence[str], files: Mapping[str, str], masked: Sequence[str]
) -> Iterator[Assignment[A]]:
    """Mounts new `folders` in HOME that hold only `files`, and masks paths. What `setup` installed stays."""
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
