"""`verify`: the evidence for any two commits."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

import structlog

from zerowright.cli import receipt, terminal
from zerowright.cli.host import host_for_terminal
from zerowright.core.config.policy import Policy
from zerowright.core.evidence_verdict import judge_evidence
from zerowright.core.notification import mark_of
from zerowright.core.order import local_home
from zerowright.environment.detection.detect import policy_at
from zerowright.environment.environments import Environments
from zerowright.environment.external_files import Origin
from zerowright.environment.host import Host
from zerowright.evidence.mutation.collect import evidence_with_mutants
from zerowright.workspace.checkout import Checkout
from zerowright.workspace.folder import remove
from zerowright.workspace.git import Remote
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.upkeep import repairing

log = structlog.get_logger()


def verify(base: str, head: str, as_json: bool, mutants: int | None = None) -> int:
    """Prints the verdict and receipt, and returns the exit status. `mutants` overrides the policy's key."""
    checkout = Checkout.find(Path.cwd())
    commits = checkout.resolve(base), checkout.resolve(head)
    host = host_for_terminal()
    with ExitStack() as stack:
        with host.sandbox.probing():
            if head == "HEAD" and checkout.dirty:
                log.info("Uncommitted changes are left out.")
            environments = stack.enter_context(environments_at(host, checkout, commits[0]))
            head = environments.mirror.fetch(Remote(str(checkout.common_dir)), commits[1])
            base = environments.mirror.merge_base(environments.trusted, head)
        evidence = evidence_with_mutants(environments, base, head, mutants).with_notes([*environments.notes])
    verdict = judge_evidence(evidence, is_accepted=evidence.grade in environments.policy.accept)
    if as_json:
        terminal.show_json(host.redact, receipt.as_json(evidence))
    else:
        assert verdict.readiness
        line = f"{mark_of(verdict.readiness)} {verdict.line}"
        terminal.show(host.redact(f"{line}\n\n{receipt.as_text(evidence)}"))
    return verdict.exit_code


@contextmanager
def environments_at(
    host: Host,
    checkout: Checkout,
    base: str,
    find_policy: Callable[[Mirror, str], tuple[Policy, list[str]]] = policy_at,
) -> Iterator[Environments]:
    """Yields `Environments` that belong to no run, with the policy of `base`, and then deletes them."""
    home = local_home(str(checkout.common_dir))
    mirror = host.mirror(home)
    base = mirror.fetch(Remote(str(checkout.common_dir)), base)
    scratch, origin = f"verify-{secrets.token_hex(6)}", Origin((checkout.common_dir,))
    try:
        with repairing(host.folder(home)):
            policy, detected = find_policy(mirror, base)
            environments = host.environments(home, policy, base, scratch, Event())
            yield replace(environments, notes=[*environments.notes, *detected], origin=lambda: origin)
    finally:
        remove(host.scratch(scratch))
