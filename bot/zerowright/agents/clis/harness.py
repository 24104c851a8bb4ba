"""The harness for every agent CLI that reads a prompt on stdin and prints JSON Lines."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count

from zerowright.agents import program
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.broker.server import brokered
from zerowright.agents.broker.upstream import Upstream
from zerowright.agents.clis.base import Cli
from zerowright.agents.clis.output import CliOutput
from zerowright.agents.endpoints import Endpoint
from zerowright.core.agent_events import diagnostic
from zerowright.core.errors import Cancelled

MAX_RESTARTS = 3

_RESTART_NOTE = "\nYou began this job already, and were cut off. The files are as you left them. Carry on.\n"


@dataclass(frozen=True)
class CliHarness:
    cli: Cli
    argv: Sequence[str]
    endpoint: Endpoint

    def run(self, assignment: Assignment[A]) -> A:
        deadline = Deadline(assignment.seconds)
        with brokered(assignment, self.endpoint) as (connected, upstream):
            attempt = partial(self._answer, connected, deadline, upstream)
            return program.ask_until_valid(connected, self.cli.program, program.IN_FINAL_MESSAGE, attempt)

    def _answer(self, assignment: Assignment[A], deadline: Deadline, upstream: Upstream, prompt: str) -> str:
        """Returns the CLI's answer. Restarts it after an interrupted reply, on which some CLIs exit."""
        for restarts in count():
            output, exit_code = self._invoke(assignment, prompt + _RESTART_NOTE * bool(restarts), deadline)
            # An exit code proves nothing: several CLIs give 0 after an error.
            if output.result and not output.result.failed:
                answer = program.last_json_object(output.message)
                if answer or not (upstream.fatal_fault or upstream.last_fault):
                    return answer
            if upstream.fatal_fault or not upstream.interruptions or restarts == MAX_RESTARTS:
                break
            note = "the model's reply was cut short: starting again from the files"
            assignment.log.report(diagnostic(note))
            if assignment.spec.cancel.wait(min(2**restarts, deadline.remaining())):
                raise Cancelled
        detail = f" and the error: {output.result.text}" if output.result else " before it had finished"
        raise program.crash_fault(self.cli.program, exit_code, detail)

    def _invoke(self, assignment: Assignment[A], prompt: str, deadline: Deadline) -> tuple[CliOutput, int]:
        cli, launch = self.cli, self.cli.launch(self.endpoint)
        output = CliOutput(assignment.log, cli.parse_events, cli.fragmented, cli.skip_suffix)
        argv = [*self.argv, *launch.arguments]
        settings = program.clean_settings(assignment, cli.folders, launch.files, cli.masked)
        with settings as clean, closing(output):
            code = program.run(clean, argv, deadline, env=launch.env, stdin=prompt, on_stdout=output.feed)
        return output, code
