"""`backtest`: lists the cases, asks before spending, runs each trial and prints the report."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from zerowright.agents.runtimes import harness_for
from zerowright.cli import terminal
from zerowright.cli.backtest import report
from zerowright.cli.backtest.cases import Branch, Case
from zerowright.cli.backtest.trials import Budget, Paused, Score, Trial
from zerowright.cli.signals import INTERRUPTED
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.notice import NOT_VERIFIED
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.text import clip, count, one_line, quoted_names
from zerowright.engine.services import Services
from zerowright.environment.detection.detect import policy_at
from zerowright.sandbox.configured import sandbox_for
from zerowright.workspace.checkout import Checkout
from zerowright.workspace.submodules import web_url

_NO_CASES = (
    "No recent commit is proven by its own tests, so there is nothing to replay. A case needs a test that "
    "fails on the commit's parent and passes on the commit. `zerowright doctor` tries the checks, and in a "
    "shallow clone `git fetch --unshallow` brings the older commits."
)


def backtest(
    last: int,
    runtimes: Sequence[str],
    dollars: float,
    *,
    yes: bool,
    dry_run: bool,
    fresh: bool,
    as_json: bool,
) -> int:
    """Runs the whole command, and returns its exit code."""
    checkout = Checkout.find(Path.cwd())
    services = _services(checkout, replaces_worker=bool(runtimes))
    runtimes, redact = list(dict.fromkeys(runtimes)) or ["default"], services.redact
    for name in runtimes:
        config = services.config.with_default_runtime(name, None)
        if not dry_run:
            harness_for(config.runtime_for("worker", "worker"), config, services.environ)
    services.sandbox.probe()
    branch = Branch(services, checkout)
    with _only_backtest(branch):
        cases = branch.cases(last)
        # Case by case, so that the runtimes can be compared even if the budget ends early.
        trials = [Trial(branch, case, name) for case in cases for name in runtimes]
        due = [trial for trial in trials if fresh or not trial.score]
        terminal.tell(redact, _plan(branch, cases, len(trials), len(due), dollars) if cases else _NO_CASES)
        code = 0 if cases else NOT_VERIFIED
        if due and not dry_run and (yes or _agrees()):
            for trial in due if fresh else ():
                trial.forget()
            code = _finish_all(redact, due, Budget(dollars))
    if as_json:
        terminal.show_json(redact, report.as_json(trials, with_unfinished=dry_run))
    elif not dry_run and (rows := report.rows(trials)):
        terminal.show_rows(redact, rows, as_json=False)
        terminal.show(redact(f"\n{report.as_text(trials)}"))
    return code


def _services(checkout: Checkout, *, replaces_worker: bool) -> Services:
    """Services that notify nobody. Agents cannot read the real commits from the checkout, a remote or MCP."""
    services = wire_for_terminal()
    config = services.config.model_copy(update={"mcp_servers": {}})
    if config.sandbox.kind == "none":
        raise ConfigError(
            "A backtest needs a sandbox, or its agents could read the real commits. "
            "Set `sandbox.kind` in config.yml to `bubblewrap` or `container`."
        )
    if replaces_worker:
        roles = {role: runtime for role, runtime in config.roles.items() if role != "worker"}
        config = config.model_copy(update={"roles": roles})
    hidden = [*services.hidden, checkout.root, checkout.common_dir]
    sandbox = sandbox_for(config.sandbox, services.environ, hidden)
    denied = _source_domains(checkout)
    return replace(services, config=config, hidden=hidden, sandbox=sandbox, sinks={}, denied_domains=denied)


def _source_domains(checkout: Checkout) -> frozenset[str]:
    """The domains from which the checkout's later commits can be downloaded."""
    urls = filter(None, (web_url(url, parent="") for url in checkout.remote_urls))
    domains = {(urlsplit(url).hostname or "").removeprefix("ssh.") for url in urls}
    if "github.com" in domains:
        domains.add("githubusercontent.com")
    return frozenset(domains)


@contextmanager
def _only_backtest(branch: Branch) -> Iterator[None]:
    """Two at once would each pay for the same trials."""
    try:
        held = FileLock(branch.services.folder(branch.home) / "backtest.lock", timeout=0).acquire()
    except Timeout:
        raise ConfigError("Another backtest of this repository is running. Wait for it to end.") from None
    with held:
        yield


def _plan(branch: Branch, cases: Sequence[Case], trials: int, due: int, dollars: float) -> str:
    redact = branch.services.redact
    lines = ["", f"{count(len(cases), 'proven commit')}:"]
    for case in cases:
        title = clip(one_line(redact(case.task.title)), 70)
        lines.append(f"  {case.name}  {case.commit.date}  {title}  [{case.issue or 'from its message'}]")
    if older := sum(case.start != case.parent for case in cases):
        lines.append(f"Today's policy and graphs are used for {count(older, 'commit')} that had none.")
    policies = [policy_at(branch.mirror, case.start)[0] for case in cases]
    if any(isinstance(policy.attempts, list) for policy in policies):
        lines.append("The runtimes that the policy's `attempts` lists outrank `--runtime`.")
    if roles := {role for policy in policies for role in policy.roles}:
        lines.append(f"The policy's `roles` outranks `--runtime` for {quoted_names(sorted(roles))}.")
    if due < trials:
        lines.append(f"{count(trials - due, 'result')} of an earlier backtest kept. `--fresh` starts over.")
    if due:
        lines.append(f"{count(due, 'run')} to do, with a budget of ${dollars:,.2f}. Nothing is pushed.")
    return "\n".join([*lines, ""])


def _agrees() -> bool:
    print("Start? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise ConfigError("Nobody answered, so nothing was spent. Add --yes to start without asking.")
    return answer.strip().lower() in ("y", "yes")


def _finish_all(redact: Redactor, trials: Sequence[Trial], budget: Budget) -> int:
    """Finishes as many trials as it can, and returns the exit code."""
    code = 0
    for number, trial in enumerate(trials, 1):
        label = f"[{number}/{len(trials)}] {trial.case.name} with {trial.runtime}"
        terminal.tell(redact, f"{label}: {one_line(trial.case.task.title)}")
        try:
            score = trial.finish(budget, partial(terminal.tell, redact, "Running the real commit's tests."))
            terminal.tell(redact, f"{label}: {_verdict(score)}")
        except KeyboardInterrupt:
            code = INTERRUPTED
            break
        except ZerowrightError as error:
            terminal.tell(redact, f"{label}: not scored. {error}")
            code = error.exit_code
            if isinstance(error, Paused):
                break
    if left := sum(not trial.score for trial in trials):
        terminal.tell(
            redact, f"{count(left, 'run')} unfinished. To go on, give the command again, without --fresh."
        )
    terminal.tell(redact, "")
    return code


def _verdict(score: Score) -> str:
    verified = "verified" if score.verified else "not verified"
    if score.resolved:
        return f"resolved, {verified}."
    first, *others = score.failed_tests
    more = f" and {count(len(others), 'other test')}" if others else ""
    return f"not resolved, {verified}. It does not pass `{first}`{more}."
