"""The `command` harness: any program that reads a prompt on stdin and prints its answer as the last line."""

import codecs
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from zerowright.agents import program
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.transcript import utf8_writer
from zerowright.core.agent_events import MAX_TEXT, AgentEvent, result


@dataclass(frozen=True)
class CommandHarness:
    argv: Sequence[str]
    endpoint: Endpoint | None = None

    def run(self, assignment: Assignment[A]) -> A:
        with ExitStack() as stack:
            if self.endpoint:
                # The broker is slow to import, and most commands bring their own model.
                from zerowright.agents.broker.server import brokered

                assignment, _ = stack.enter_context(brokered(assignment, self.endpoint))
            attempt = partial(self._last_line, assignment, Deadline(assignment.seconds))
            return program.ask_until_valid(assignment, self.argv[0], program.ON_LAST_LINE, attempt)

    def _last_line(self, assignment: Assignment[A], deadline: Deadline, prompt: str) -> str:
        """Runs the command once. The readable log gets all its output, and the events only the start."""
        log, head = assignment.log, ""

        def write(text: str) -> None:
            nonlocal head
            # Twice what an event holds, so that the redactor sees the whole of a secret at the cut.
            head += text[: 2 * MAX_TEXT - len(head)]
            log.write(text)

        stdout, env, exit_code = _Stdout(write), self.endpoint.env if self.endpoint else {}, None
        try:
            exit_code = program.run(
                assignment, self.argv, deadline, env=env, stdin=prompt, on_stdout=stdout.feed
            )
        finally:
            line = stdout.close()
            if exit_code != 0:
                write(line)
            if head:
                log.record(AgentEvent("text", head))
        log.record(result(line, failed=exit_code))
        if exit_code:
            raise program.crash_fault(self.argv[0], exit_code)
        return line


class _Stdout:
    """Passes output on to the log, holding back only a line that may turn out to be the answer."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = utf8_writer(log)
        self._held = b""
        self._line = bytearray()
        self._too_long = False

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            self._extend(part)
            self._end_line()
        self._extend(rest)

    def close(self) -> str:
        """The last line that is not blank, if it looks like an answer."""
        if self._line or self._too_long:
            self._end_line()
        return self._held.decode(errors="replace")

    def _extend(self, part: bytes) -> None:
        self._line += part
        if len(self._line) > program.MAX_ANSWER_BYTES:
            self._release(bytes(self._line))
            self._line.clear()
            self._too_long = True

    def _end_line(self) -> None:
        line = bytes(self._line).removeprefix(codecs.BOM_UTF8).removesuffix(b"\r") + b"\n"
        if line.lstrip().startswith(b"{") and not self._too_long:
            self._release(b"")
            self._held = line
        elif line.strip() or not self._held:
            self._release(line)
        self._line.clear()
        self._too_long = False

    def _release(self, following: bytes) -> None:
        self._log(self._held + following)
        self._held = b""
