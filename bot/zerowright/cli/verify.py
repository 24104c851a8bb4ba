"""`verify`: the evidence for any two commits."""

import secrets
from pathlib import Path
from threading import Event

import structlog

from zerowright.cli import receipt, terminal
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.order import local_home
from zerowright.core.run import NOT_VERIFIED
from zerowright.engine.pinning import policy_at
from zerowright.evidence.examine import examine
from zerowright.workspace.checkout import Checkout
from zerowright.workspace.folder import remove
from zerowright.workspace.git import Remote

log = structlog.get_logger()


def verify(base: str, head: str, as_json: bool) -> int:
    checkout = Checkout.find(Path.cwd())
    commits = checkout.resolve(base), checkout.resolve(head)
    services = wire_for_terminal()
    services.sandbox.probe()
    if head == "HEAD" and checkout.dirty:
        log.info("Uncommitted changes are left out.")
    home = local_home(str(checkout.common_dir))
    mirror = services.mirror(home)
    base, head = (mirror.fetch(Remote(str(checkout.common_dir)), commit) for commit in commits)
    policy, detected = policy_at(mirror, base)
    workshop = services.workshop(home, policy, base, f"verify-{secrets.token_hex(6)}", Event())
    try:
        evidence = examine(workshop, mirror.merge_base(base, head), head).noting([*workshop.notes, *detected])
    finally:
        remove(workshop.scratch)
    if as_json:
        terminal.show_json(services.redact, receipt.as_json(evidence))
    else:
        terminal.show(services.redact(receipt.as_text(evidence)))
    return 0 if evidence.grade in policy.accept else NOT_VERIFIED
