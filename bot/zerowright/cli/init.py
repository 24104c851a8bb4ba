"""`init`: detects how the repository here runs, tries that, and writes it to `.github/zero.yml`."""

import os
import secrets
from functools import partial
from pathlib import Path

import structlog

from zerowright.cli import terminal
from zerowright.cli.verify import environments_at
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.runs.run import NOT_VERIFIED
from zerowright.environment.detection.detect import complete_policy
from zerowright.evidence.trial import Trial
from zerowright.workspace.checkout import Checkout

log = structlog.get_logger()


def init(force: bool) -> int:
    checkout = Checkout.find(Path.cwd())
    target = checkout.root / POLICY_PATH
    _require_free(target, force)
    commit, services = checkout.resolve("HEAD"), wire_for_terminal()
    services.sandbox.probe()
    if checkout.dirty:
        log.info("Uncommitted changes are left out.")
    with environments_at(services, checkout, commit, partial(complete_policy, Policy())) as environments:
        if not environments.policy.checks:
            raise ConfigError(" ".join(environments.notes))
        trial = Trial.run(environments, commit)
        notes = [*environments.provided.notes, *environments.external_files.notes(commit)]
    terminal.show(services.redact("\n\n".join([trial.report(), *notes])))
    _require_free(target, force)  # The trial may have taken minutes.
    _write(target, trial.policy_file())
    advice = "Read it, then commit it" if trial.passed else "Correct what did not pass, then commit it"
    terminal.show(services.redact(f"\nWrote {POLICY_PATH}. {advice} to the default branch."))
    return 0 if trial.passed else NOT_VERIFIED


def _require_free(target: Path, force: bool) -> None:
    if os.path.lexists(target) and not force:
        raise ConfigError(f"{POLICY_PATH} exists. To replace all of it, run `zerowright init --force`.")
    if target.parent.is_symlink():
        raise ConfigError(f"`{target.parent.name}` is a symbolic link. Make it a folder.")


def _write(target: Path, text: str) -> None:
    """Replaces the file in one step, and never writes through a symlink."""
    draft = target.with_name(f".{secrets.token_hex(6)}.yml")
    try:
        target.parent.mkdir(exist_ok=True)
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise ConfigError(
            f"Could not write {POLICY_PATH}: {error.strerror}. It would hold:\n\n{text}"
        ) from None
