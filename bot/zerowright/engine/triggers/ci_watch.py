"""Polls a watched pull request. Each poll reads GitHub again, so the order of webhooks does not matter."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import structlog

from zerowright.core.ci import CiResult, CiStatus, ci_status, without_ignored
from zerowright.core.config.policy import Policy
from zerowright.core.config.run_options import RunOptions
from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.events import PullRequest
from zerowright.core.intents import Start
from zerowright.core.notice import Notice
from zerowright.core.notification import NotificationType
from zerowright.core.order import Order
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.runs.watch import MAX_REPAIRS, REPAIR_GRAPH, Watch, merge_blocker, open_decision
from zerowright.core.task import Passage, Task
from zerowright.core.text import clip
from zerowright.engine.actions.apply import start_run
from zerowright.engine.outbox.status import notify, set_watch_status
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import ci, merging
from zerowright.github.api import GitHubError
from zerowright.github.registration import MERGE_QUEUES
from zerowright.github.repo import Repo
from zerowright.ledger import runs, watches

MIN_POLL_SECONDS = 1
LAG_SECONDS = 60
"""How long after our push GitHub may still show the old head."""
LIFETIME_SECONDS = 3 * 24 * 3600
MAX_FAILURES_SHOWN = 5

_UNREADABLE = CiResult("checks that this token cannot read", "pending")

log = structlog.get_logger()


@dataclass(frozen=True)
class _Decision:
    """What one poll decided. A `watch` of None ends the watch."""

    watch: Watch | None
    notice: Notice | None = None
    notification: NotificationType | None = None
    again_in: float | None = None
    repair: Order | None = None


def poll_watch(services: Services, lane: str) -> bool:
    """Waits, repairs CI, merges or ends the watch. Returns true if the watch changed during the poll."""
    with services.ledger.transaction() as tx:
        stored, pull_runs = watches.find(tx, lane), runs.for_thread(tx, lane)
    if stored is None:
        return False
    watch, poll = stored.watch, services.config.poll_seconds
    try:
        decision = _Poll(services, services.repo(watch.repository), watch, pull_runs).next()
    except Exception as error:
        decision = _after_error(watch, error, poll)

    # The slow poll covers a lost webhook. One is queued at a time, however often webhooks wake us.
    delay = min(poll, poll if decision.again_in is None else decision.again_in)
    with services.ledger.transaction() as tx:
        now = tx.now()  # The clock that timed this job.
        needs_poll = stored.due <= now + 0.1 or now + delay < stored.due - 0.1
        if not watches.replace(tx, stored, decision.watch, now + delay if needs_poll else stored.due):
            return True
        repair = decision.repair and Start(f"{watch.key}/repair/{watch.commit}", decision.repair)
        if decision.watch and repair and (run := start_run(services, tx, repair)):
            watches.put(tx, decision.watch.model_copy(update={"repairs": [*watch.repairs, run.id]}))
        if decision.notice:
            set_watch_status(services, tx, watch, decision.notice)
            if (kind := decision.notification) and pull_runs:
                # A webhook's receiver drops a repeated name, and one watch may ask for input twice.
                name = f"{watch.key}/{kind}@{stored.revision}"
                notify(services, tx, replace(pull_runs[0], notice=decision.notice), kind, name)
        if decision.watch and needs_poll:
            services.queue.put(tx, Job("watches", lane, delay))
    return False


def _after_error(watch: Watch, error: Exception, poll_seconds: float) -> _Decision:
    """Polls again, less often as the watch grows older, until it expires."""
    expected, age = isinstance(error, ZerowrightError), time.time() - watch.since
    log.warning("watch postponed", lane=watch.lane, reason=str(error), exc_info=not expected)
    expired = age >= LIFETIME_SECONDS
    headline = "Not merged: three days have passed." if expired else "Shipping is held up."
    is_reported = watch.ship and (expired or (expected and not isinstance(error, RetryLater)))
    detail = str(error) if expected else "An internal error. Zerowright's log has the details."
    notice = Notice(headline=headline, detail=detail) if is_reported else None
    wait = getattr(error, "seconds", None) or min(poll_seconds, max(MIN_POLL_SECONDS, age))
    return _Decision(None if expired else watch, notice, again_in=wait)


@dataclass
class _Poll:
    """Reads a watched pull request and its CI once, and decides what the watch does next."""

    services: Services
    repo: Repo
    watch: Watch
    runs: list[Run]

    def next(self) -> _Decision:
        watch, pull = self.watch, self.pull
        if pull.merged:
            notice = Notice(headline=f"Merged {pull.head.sha[:12]} into {pull.base.ref}.", exit_code=0)
            return _Decision(None, notice, "merged") if watch.ship else _Decision(None)
        if watch.cancelled or pull.state != "open":
            return self._cancel(watch.cancelled or "the pull request was closed")
        if watch.ship and not self.services.config.ship:
            return self._cancel("the operator has turned merging off")
        if any(run.state in ACTIVE for run in self.runs):
            return self._wait("Waiting for the run here to finish.")
        if pull.head.sha == watch.replaced and self._waited < LAG_SECONDS:
            return _Decision(watch, again_in=MIN_POLL_SECONDS)
        if pull.head.sha != watch.commit:
            return self._cancel("someone else pushed")
        if watch.awaits_repair:
            return self._ask_maintainer("CI fails, and the repair could not fix it.")
        if self._waited > LIFETIME_SECONDS:
            return self._cancel("three days have passed")
        if pull.mergeable is False:  # GitHub then runs no `pull_request` workflow, so CI may never report.
            return self._report_conflict()
        return self._act_on_ci()

    @cached_property
    def pull(self) -> PullRequest:
        return self.repo.pull(self.watch.thread.number)

    @cached_property
    def _policy(self) -> Policy:
        return self.repo.policy()

    @cached_property
    def _rules(self) -> merging.BranchRules:
        return merging.rules(self.repo, self.pull.base.ref)

    @property
    def _waited(self) -> float:
        return time.time() - self.watch.since

    @property
    def _mergeable_poll(self) -> float:
        """When to ask again whether there is a conflict. No webhook says that GitHub has worked it out."""
        return max(MIN_POLL_SECONDS, self._waited / 10)

    def _ci_results(self, commit: str) -> list[CiResult]:
        return without_ignored(ci.results(self.repo, commit), self._policy.ci.ignore, self._rules.required)

    def _act_on_ci(self) -> _Decision:
        head, base = (self._ci_results(commit) for commit in (self.watch.commit, self.pull.base.sha))
        grace, deadline = self._policy.ci.grace_seconds, self._policy.ci.deadline_minutes * 60
        required, is_partial = self._rules.required, ci.hides_check_runs(self.repo, self.watch.commit)
        if is_partial:  # Other apps' check runs will never show. GitHub itself waits for the required ones.
            required &= {each.name for each in head}
        status = ci_status(head, base, required, self._waited, grace, deadline)
        if is_partial and status.state == "green" and self.pull.mergeable_state == "unstable":
            status = CiStatus("overdue" if self._waited >= deadline else "waiting", [_UNREADABLE])
        if status.state == "needs approval":
            return self._ask_for_approval(status)
        if self.watch.awaits_approval:
            restarted = self.watch.model_copy(update={"awaits_approval": False, "since": time.time()})
            return _Decision(restarted, Notice(headline="CI no longer waits for a maintainer."), again_in=0)
        if status.state == "broken":
            return self._repair(status, head)
        if status.state == "waiting":
            again_in = (grace if self._waited < grace else deadline) - self._waited
            if self.pull.mergeable is None:
                again_in = min(again_in, self._mergeable_poll)
            return self._wait(f"Waiting for {status.names}.", again_in=again_in)
        if not self.watch.ship:
            return _Decision(None)
        if status.state == "green":
            return self._merge()
        if status.state == "not run":
            return self._ask_maintainer(
                f"CI skipped {status.names}, in a workflow where a job that `ci.ignore` names has failed. "
                "Fix that job, or add what was skipped to `ci.ignore` if it need not run."
            )
        if status.state == "overdue":
            return self._ask_maintainer(f"Gave up waiting for {status.names}.")
        return self._ask_maintainer(f"CI fails here and on the base too: {status.names}.")

    def _merge(self) -> _Decision:
        if reason := merge_blocker(self.pull, self.runs, self.repo.reviews(self.pull.number)):
            return self._wait(reason)
        if self.watch.is_automatic and (reason := open_decision(self.watch.commit, self.runs)):
            return self._leave_to_maintainer(reason)
        if self.watch.handed_over:
            return _Decision(self.watch)
        if self.pull.mergeable is None:
            return _Decision(self.watch, again_in=self._mergeable_poll)
        if fix := self._how_to_answer_queue():
            return self._wait("The merge queue requires `zero`, and the App cannot answer it.", detail=fix)
        with self.services.ledger.transaction() as tx:  # A `/zero stop` may have come during this poll.
            if (now := watches.find(tx, self.watch.lane)) is None or now.watch != self.watch:
                return _Decision(self.watch)
        try:
            asked = merging.merge(self.repo, self.pull, self._rules, self._policy.merge_method)
        except GitHubError as error:
            why = "GitHub will not merge it yet: the base branch's rules are not met."
            return self._wait(why, detail=str(error))
        if asked == "merge sent":
            return _Decision(self.watch, again_in=0)
        notice = Notice(headline="Shipping: GitHub will merge this once the base branch's rules allow it.")
        return _Decision(self.watch.model_copy(update={"handed_over": True}), notice)

    def _how_to_answer_queue(self) -> str:
        is_awaited = self._rules.requires_our_check and merging.has_queue(self.repo, self.pull)
        return self.repo.how_to_grant(MERGE_QUEUES) if is_awaited else ""

    def _report_conflict(self) -> _Decision:
        why = "The branch conflicts with its base. `/zero update` resolves that."
        return self._wait(why) if self.watch.ship else _Decision(None, Notice(headline=why), "awaiting_input")

    def _ask_for_approval(self, status: CiStatus) -> _Decision:
        notice = Notice(
            headline=f"{'Shipping' if self.watch.ship else 'CI'}: {status.names} waits for a maintainer.",
            advice=f"Approve it, or do what it asks, at {self.pull.html_url}/checks.",
        )
        notification: NotificationType | None = None if self.watch.awaits_approval else "awaiting_input"
        return _Decision(
            self._cancel_auto_merge().model_copy(update={"awaits_approval": True}), notice, notification
        )

    def _repair(self, status: CiStatus, head: list[CiResult]) -> _Decision:
        if ci.rerun_failed_jobs(self.repo, [result for result in head if result.outcome == "failed"]):
            return self._wait(f"Rerunning {status.names}, in case it is flaky.")
        if self.pull.is_fork:
            return self._ask_maintainer(f"CI fails, and Zerowright cannot push to a fork: {status.names}.")
        if len(self.watch.repairs) >= MAX_REPAIRS:
            return self._ask_maintainer(f"CI still fails after {MAX_REPAIRS} repairs: {status.names}.")
        tasks = (run.order.task for run in reversed(self.runs) if run.published_commit)
        task = next(tasks, Task(title=self.pull.title))
        failures = [self._failure(result) for result in status.results[:MAX_FAILURES_SHOWN]]
        changes = {"instruction": "Make CI pass.", "context": task.context + failures, "requests": []}
        order = Order(
            task=task.model_copy(update=changes),
            by=self.watch.by,
            credit=self.watch.credit,
            repository=self.watch.repository,
            thread=self.watch.thread.model_copy(update={"subject": None, "reply_to": None}),
            pull=self.pull.target(self.repo.login),
            graph=REPAIR_GRAPH,
            choices=self.runs[-1].order.choices if self.runs else RunOptions(),
        )
        notice = self._wait(f"Repairing {status.names}.").notice
        return _Decision(self.watch.model_copy(update={"awaits_repair": True}), notice, repair=order)

    def _failure(self, result: CiResult) -> Passage:
        redact = self.services.redact
        tail = ci.log_tail(self.repo, result.job, redact) if result.job else ""
        text = "\n\n".join(filter(None, [f"{result.name} failed.", clip(redact(result.output), 6_000), tail]))
        return Passage(source="CI", text=text, trusted=False)

    def _wait(self, why: str, again_in: float | None = None, detail: str = "") -> _Decision:
        """Keeps watching. Only a watch that ships has a status comment to update."""
        notice = Notice(headline=f"Shipping: {why}", detail=detail, advice="`/zero stop` cancels that.")
        return _Decision(self._cancel_auto_merge(), notice if self.watch.ship else None, again_in=again_in)

    def _cancel(self, why: str) -> _Decision:
        self._cancel_auto_merge()
        notice = Notice(headline=f"Not merged: {why}.", advice="`/zero ship` gives the order again.")
        return _Decision(None, notice if self.watch.ship else None)

    def _ask_maintainer(self, why: str) -> _Decision:
        self._cancel_auto_merge()
        repairs = [run for run in reversed(self.runs) if run.id in self.watch.repairs]
        tried = [f"- {run.last_summary or run.notice.headline}" for run in repairs]
        notice = Notice(
            headline=f"Not merged: {why}" if self.watch.ship else why,
            detail="\n".join(["What the repairs found:", "", *tried]) if tried else "",
            advice="Fix it yourself, or try again with `/zero fix a hint`.",
        )
        return _Decision(None, notice, "awaiting_input")

    def _leave_to_maintainer(self, reason: str) -> _Decision:
        self._cancel_auto_merge()
        how = "merge it, or write `/zero ship`" if self.repo.is_app else "merge it"
        headline = f"Not merged: it needs your decision: {reason}."
        return _Decision(
            None, Notice(headline=headline, advice=f"If you accept that, {how}."), "awaiting_input"
        )

    def _cancel_auto_merge(self) -> Watch:
        """Whatever keeps us from merging must also keep auto-merge and the merge queue from doing so."""
        if self.watch.handed_over or (self.watch.ship and self.pull.auto_merge_by == self.repo.login):
            merging.cancel_merge(self.repo, self.pull)
            self.watch = self.watch.model_copy(update={"handed_over": False})
        return self.watch
