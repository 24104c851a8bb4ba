"""The `command` harness: any program, with the prompt on its input and its answer on its last line."""

import codecs
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from zerowright.agents.base import CORRECTIONS, A, Assignment
from zerowright.agents.deadline import Deadline
from zerowright.core.errors import AgentFault

MAX_ANSWER_BYTES = 1_000_000
MAX_PROBLEMS_SHOWN = 10

HOW_TO_ANSWER = """

## How to answer
The last line of your standard output must be your answer: one JSON object, on one line, with this schema.

{schema}
"""

CORRECTION = """
You did this job already, and the files are as you left them, but your answer was not valid: {problem}.
Answer again.
"""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]

    def run(self, assignment: Assignment[A]) -> A:
        deadline = Deadline(assignment.seconds)
        schema = json.dumps(assignment.answer.model_json_schema())
        prompt = assignment.prompt + HOW_TO_ANSWER.format(schema=schema)
        correction = ""
        for _ in range(1 + CORRECTIONS):
            line = self._last_line(assignment, prompt + correction, deadline)
            if not line:
                problem = f"the last line is not a JSON object of at most {MAX_ANSWER_BYTES // 1_000_000} MB"
            else:
                try:
                    return assignment.answer.model_validate_json(line)
                except ValidationError as error:
                    problem = _explain(error)
            assignment.log(f"{line}[not a valid answer: {problem}]\n")
            correction = CORRECTION.format(problem=problem)
        raise AgentFault(
            "malformed",
            f"`{self.argv[0]}` gave no valid answer after {CORRECTIONS} corrections: {problem}. "
            "Make it print its answer as JSON on the last line of its standard output.",
        )

    def _last_line(self, assignment: Assignment[A], prompt: str, deadline: Deadline) -> str:
        env = {**assignment.room.env, "ZERO_ROLE": assignment.role, "ZERO_NODE": assignment.node}
        stdout = _Stdout(assignment.log)
        finished = assignment.sandbox.run(
            # The shell gives a program that cannot be started its usual exit codes, in any sandbox.
            ["sh", "-c", 'exec "$@"', "sh", *self.argv],
            replace(assignment.room, env=env),
            timeout=deadline.remaining(),
            stdin=prompt.encode(errors="replace"),
            on_stdout=stdout.feed,
            on_stderr=_decoding(assignment.log),
        )
        line = stdout.close()
        if not finished.timed_out and finished.exit_code == 0:
            return line
        assignment.log(line)
        if finished.timed_out:
            raise deadline.fault()
        if finished.exit_code in (126, 127):
            fix = "It and its interpreter must be executable, and under `sandbox.mounts` in config.yml."
        else:
            fix = "See what it printed with `zerowright logs`."
        raise AgentFault("crash", f"`{self.argv[0]}` exited with code {finished.exit_code}. {fix}")


class _Stdout:
    """Passes output on to the log, holding back only a line that may yet prove to be the answer."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = _decoding(log)
        self._held = b""
        self._line = bytearray()
        self._overlong = False

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._extend(piece)
            self._end_line()
        self._extend(rest)

    def close(self) -> str:
        """The last line that is not blank, if it looks like an answer."""
        if self._line or self._overlong:
            self._end_line()
        return self._held.decode(errors="replace")

    def _extend(self, piece: bytes) -> None:
        self._line += piece
        if len(self._line) > MAX_ANSWER_BYTES:
            self._release(bytes(self._line))
            self._line.clear()
            self._overlong = True

    def _end_line(self) -> None:
        line = bytes(self._line).removeprefix(codecs.BOM_UTF8).removesuffix(b"\r") + b"\n"
        if line.lstrip().startswith(b"{") and not self._overlong:
            self._release(b"")
            self._held = line
        elif line.strip() or not self._held:
            self._release(line)
        self._line.clear()
        self._overlong = False

    def _release(self, following: bytes) -> None:
        self._log(self._held + following)
        self._held = b""


def _decoding(log: Callable[[str], None]) -> Callable[[bytes], None]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return lambda chunk: log(decoder.decode(chunk))


def _explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the last line'}: {problem['msg']}"
        for problem in error.errors()[:MAX_PROBLEMS_SHOWN]
    )
