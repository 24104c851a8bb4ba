"""Fails a run that lacks a model or a tool when it starts, before any model has been paid."""

from collections.abc import Mapping

from zerowright.agents.runtimes import harness_for
from zerowright.core.config.operator import Config
from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.errors import ConfigError
from zerowright.core.graphs.nodes import (
    AgentNode,
    AttemptsNode,
    ChecksNode,
    MergeNode,
    ModelNode,
    ReviewerNode,
)
from zerowright.core.runs.run import Pins
from zerowright.engine.runs.claim import RunClaim
from zerowright.evidence.collect import missing_tools


def require_runtimes_and_tools(claim: RunClaim) -> None:
    pins = claim.run.pins
    # A merge is usually clean, and then needs no model.
    if pins.workflow.has(ModelNode) and not pins.workflow.has(MergeNode):
        _require_runtimes(claim.config, claim.services.environ, pins)
        if pins.workflow.has(ChecksNode):
            _require_tools(claim)


def _require_runtimes(config: Config, environ: Mapping[str, str], pins: Pins) -> None:
    for graph in pins.workflow.graphs.values():
        for name, node in graph.nodes.items():
            # The run goes on without a test author that cannot work.
            if isinstance(node, AgentNode | AttemptsNode | ReviewerNode) and node.role != "test_author":
                for listed in node.runtimes if isinstance(node, AttemptsNode) else [""]:
                    runtime = config.runtime_for(name, node.role, pins.policy.roles, listed)
                    harness_for(runtime, config, environ)


def _require_tools(claim: RunClaim) -> None:
    if sentences := claim.environments.provided.missing:
        raise ConfigError(" ".join([*sentences, "No model was used."]))
    if missing := missing_tools(claim.environments, claim.run.pins.trusted):
        raise ConfigError(
            f"The checks need {', '.join(f'`{name}`' for name in missing)}, which the sandbox lacks. "
            f"Install that on Zerowright's machine, or with `setup` in {POLICY_PATH}. No model was used."
        )
