"""The `command` harness: any program, with the prompt on its input and its answer on its last line."""

import codecs
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from zerowright.agents.answering import MAX_ANSWER_BYTES, ON_LAST_LINE, until_valid
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.program import crash, start
from zerowright.agents.transcript import decoding
from zerowright.core.agent_events import MAX_TEXT, AgentEvent, result


@dataclass(frozen=True)
class CommandHarness:
    argv: Sequence[str]
    endpoint: Endpoint | None = None

    def run(self, assignment: Assignment[A]) -> A:
        with ExitStack() as stack:
            if self.endpoint:
                # Its HTTP client is slow to import, and most commands bring their own model.
                from zerowright.agents.broker.server import brokered

                assignment, _ = stack.enter_context(brokered(assignment, self.endpoint))
            attempt = partial(self._last_line, assignment, Deadline(assignment.seconds))
            return until_valid(assignment, self.argv[0], ON_LAST_LINE, attempt)

    def _last_line(self, assignment: Assignment[A], deadline: Deadline, prompt: str) -> str:
        """The readable log is this harness's raw output, so its events hold only the opening."""
        log, opening = assignment.log, ""

        def write(text: str) -> None:
            nonlocal opening
            # Twice what an event holds, so that the redactor sees the whole of a secret at the cut.
            opening += text[: 2 * MAX_TEXT - len(opening)]
            log.write(text)

        stdout, env, exit_code = _Stdout(write), self.endpoint.env if self.endpoint else {}, None
        try:
            exit_code = start(assignment, self.argv, deadline, env=env, stdin=prompt, on_stdout=stdout.feed)
        finally:
            line = stdout.close()
            if exit_code != 0:
                write(line)
            if opening:
                log.record(AgentEvent("text", opening))
        log.record(result(line, failed=exit_code))
        if exit_code:
            raise crash(self.argv[0], exit_code)
        return line


class _Stdout:
    """Passes output on to the log, holding back only a line that may yet prove to be the answer."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = decoding(log)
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
