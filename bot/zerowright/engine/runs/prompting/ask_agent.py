"""Runs a prompt on the agent that the operator chose for the node."""

from collections.abc import Callable
from dataclasses import replace

from zerowright.agents import keys, runtimes
from zerowright.agents.base import A, Assignment, SavedConversation
from zerowright.agents.faults import Overloaded, TooLarge
from zerowright.agents.mcp_servers import McpConnection, connections_for
from zerowright.agents.transcript import Transcript
from zerowright.core.config.operator import LEVELS, Level
from zerowright.core.errors import AgentFault
from zerowright.core.graphs.nodes import AgentNode, ReviewerNode, writes
from zerowright.core.left_out import LeftOut
from zerowright.core.runs.decide import NodeRef
from zerowright.core.runs.steps import Fault, Step, StepResult
from zerowright.core.text import clip
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.prompting.attachments import task_attachments
from zerowright.engine.runs.prompting.budget import BudgetMeter
from zerowright.engine.runs.prompting.log import NodeLog
from zerowright.engine.runs.prompting.postponement import RESUME_NOTE, Postponement
from zerowright.engine.runs.prompting.prompt import render_prompt
from zerowright.engine.runs.prompting.silence import SilenceTimer
from zerowright.environment.environments import Environment
from zerowright.evidence.collect import run_check
from zerowright.ledger.repo_cache import RepoCache


class AgentCall:
    """The agent of one visit to a node. It can be asked more than once, and its spend adds up."""

    def __init__(
        self, claim: RunClaim, ref: NodeRef, node: AgentNode | ReviewerNode, meter: BudgetMeter | None = None
    ) -> None:
        self.claim, self.ref, self.node = claim, ref, node
        self.meter = meter or BudgetMeter(claim)
        self.postponement = Postponement(claim, ref)
        services = claim.services
        self._runtime = claim.config.runtime_for(
            ref.name, node.role, claim.run.pins.policy.roles, ref.runtime
        )
        # A repair continues the attempt that won.
        self._attempt = ref.attempt or next((each.number for each in claim.run.attempts), 1)
        # A key in a file may have been rotated since the process started.
        for secret in keys.secrets(services.config, services.environ):
            services.redact.add_secret(secret)
        self._harness = runtimes.harness_for(self._runtime, services.config, services.environ, self._level())

    @property
    def agent(self) -> str:
        """The agent's name for people: the runtime that `attempts` lists, or else its model or harness."""
        services = self.claim.services
        model = runtimes.describe(self._runtime, services.config, self._level(), services.environ)["model"]
        return self.ref.runtime or (self._runtime.harness if model == "-" else str(model))

    @property
    def is_command(self) -> bool:
        """Whether the agent is a user's own program, which may have been written for an earlier release."""
        return self._runtime.harness == "command"

    def ask(
        self,
        environment: Environment,
        template: str,
        answer: type[A],
        commit_for_check: Callable[[], str] | None = None,
        **values: object,
    ) -> A:
        """Raises `AgentFault` if there is no answer. Checks run on `commit_for_check()`, or the head."""
        run, environments = self.claim.run, self.claim.environments
        values |= {"node": self.node, "item": self.ref.item, "setup_failure": environment.setup_failure}
        prompt = render_prompt(self.claim, template, values)
        commit = commit_for_check or (lambda: run.head)
        role, has_checks = self.node.role, bool(run.pins.policy.checks)
        self.meter.require_budget()
        log = NodeLog(self.claim, self.ref.address)
        timer = SilenceTimer(log, run.pins.limits.silence_minutes)
        with log.open(), timer.running(self.claim.cancel) as cancel:
            assignment = Assignment(
                role=role,
                node=self.ref.name,
                prompt=prompt + RESUME_NOTE if self.postponement.commit else prompt,
                answer=answer,
                sandbox=environment.sandbox,
                spec=replace(environment.spec, cancel=cancel),
                seconds=run.pins.limits.node_minutes * 60,
                log=Transcript(self.claim.services.redact, log.write, timer.keep),
                spend=self.meter.charge,
                check_budget=self.meter.require_budget,
                run_check=(lambda name: run_check(environments, commit(), name)) if has_checks else None,
                conversation=self._saved_conversation(),
                read_only=role == "worker" and not writes(self.node),
                attachments=lambda: () if role == "conductor" else task_attachments(self.claim),
                mcp_servers=self._mcp_servers(),
                attempt=self._attempt,
            )
            try:
                return self._harness.run(assignment)
            finally:
                if environment.refused_hosts:
                    log.write(f"\nThe sandbox refused these hosts: {', '.join(environment.refused_hosts)}\n")

    def step(self, outcome: str, result: StepResult, commit: str | None = None) -> Step:
        step = self.claim.step(self.ref, outcome, result, commit)
        return step.model_copy(update={"spend": self.meter.spent})

    def faulted(
        self, fault: AgentFault, commit: str | None = None, left_out: list[LeftOut] | None = None
    ) -> Step:
        """The step of an agent that gave no answer. Raises `RetryLater` while an overload may pass."""
        if isinstance(fault, Overloaded):
            self.postponement.postpone(commit, left_out)
        message = clip(self.claim.services.redact(str(fault)), 1_000)
        outcome = "crash" if fault.kind == "provider" else fault.kind
        too_large = isinstance(fault, TooLarge)
        result = Fault(cause=fault.kind, message=message, too_large=too_large, left_out=left_out)
        return self.step(outcome, result, commit)

    def _level(self) -> Level:
        level = self._runtime.level or self.node.level
        if self._runtime.escalate and writes(self.node):
            return LEVELS[min(LEVELS.index(level) + self.claim.run.failed_rounds, len(LEVELS) - 1)]
        return level

    def _mcp_servers(self) -> dict[str, McpConnection]:
        if self._runtime.harness != "builtin":
            return {}
        return connections_for(self.ref.name, self.node.role, self.claim.config, self.claim.services.environ)

    def _saved_conversation(self) -> SavedConversation | None:
        if not (self._runtime.keep_conversation and writes(self.node)):
            return None
        repo_cache = RepoCache(self.claim.services.ledger, self.claim.run.order.home)
        key = f"conversation:{self.claim.run.id}" + (f"/{self._attempt}" if self._attempt > 1 else "")
        return SavedConversation(repo_cache.get(key), lambda conversation: repo_cache.put(key, conversation))
