"""The harness under every agent CLI that takes a prompt on its input and prints JSON Lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from zerowright.agents.answering import IN_FINAL_MESSAGE, last_object, until_valid
from zerowright.agents.base import A, Assignment, Deadline
from zerowright.agents.broker.server import brokered
from zerowright.agents.broker.upstream import Upstream
from zerowright.agents.clis.base import Cli
from zerowright.agents.clis.output import CliOutput
from zerowright.agents.endpoints import Endpoint
from zerowright.agents.program import afresh, crash, start
from zerowright.core.agent_events import diagnostic
from zerowright.core.errors import Cancelled

RESTARTS = 3

_RESTARTED = "\nYou began this job already, and were cut off. The files are as you left them. Carry on.\n"


@dataclass(frozen=True)
class CliHarness:
    cli: Cli
    argv: Sequence[str]
    endpoint: Endpoint

    def run(self, assignment: Assignment[A]) -> A:
        deadline = Deadline(assignment.seconds)
        with brokered(assignment, self.endpoint) as (connected, upstream):

            def attempt(prompt: str) -> str:
                return self._answer(connected, prompt, deadline, upstream)

            return until_valid(connected, self.cli.program, IN_FINAL_MESSAGE, attempt)

    def _answer(self, assignment: Assignment[A], prompt: str, deadline: Deadline, upstream: Upstream) -> str:
        """Some CLIs give up at the first reply that is cut, so they are started again."""
        for restarts in count():
            heard, exit_code = self._invoke(assignment, prompt + _RESTARTED * bool(restarts), deadline)
            # An exit code proves nothing: several CLIs give 0 after an error.
            if heard.result and not heard.result.failed:
                answer = last_object(heard.message)
                if answer or not (upstream.fatal or upstream.trouble):
                    return answer
            if upstream.fatal or not upstream.cuts or restarts == RESTARTS:
                break
            assignment.log.report(
                diagnostic("the model's reply was cut short: starting again from the files")
            )
            if assignment.spec.cancel.wait(min(2**restarts, deadline.remaining())):
                raise Cancelled
        complaint = f" and the error: {heard.result.text}" if heard.result else " before it had finished"
        raise crash(self.cli.program, exit_code, complaint)

    def _invoke(self, assignment: Assignment[A], prompt: str, deadline: Deadline) -> tuple[CliOutput, int]:
        cli, launch = self.cli, self.cli.launch(self.endpoint)
        listener = CliOutput(assignment.log, cli.read, in_pieces=cli.in_pieces, echo=cli.echo)
        argv = [*self.argv, *launch.arguments]
        with afresh(assignment, cli.folders, launch.files, cli.masked) as fresh:
            try:
                code = start(fresh, argv, deadline, env=launch.env, stdin=prompt, on_stdout=listener.feed)
            finally:
                listener.close()
        return listener, code
