"""Starts the policy's scheduled runs. Each firing is a delayed job, which queues the next."""

from datetime import UTC, datetime

import structlog

from zerowright.core.config.policy import Schedule
from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.intents import Start
from zerowright.core.order import Order, Repository
from zerowright.core.task import Task
from zerowright.engine.actions.apply import start_run
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github.api import GitHubError
from zerowright.github.repo import Repo
from zerowright.ledger import repositories, runs

RETRY_SECONDS = 300

log = structlog.get_logger()


def run_schedules(services: Services, lane: str, now: float | None = None) -> bool:
    """Starts the schedules that are due. The policy is read each time, in case a push's webhook was lost."""
    with services.ledger.transaction() as tx:
        # The clock that timed this job. By a slower one, nothing would be due and no next job queued.
        now = now or tx.now()
        repository = repositories.find(tx, Repository.id_in(lane))
        due_at = repositories.due_times(tx, repository.id) if repository else {}
    if repository is None:
        return False
    try:
        repo = services.repo(repository)
        schedules = {f"{each.name} {each.cron}": each for each in repo.policy().schedules}
        due = [key for key in schedules if due_at.get(key, now + 1) <= now]
        orders = {key: _order(repo, repository, schedules[key]) for key in due}
    except ZerowrightError as error:
        log.warning("schedules not read", repository=repository.name, reason=str(error))
        # Only an outage is retried. After any other error, the next push or installation queues this job.
        if isinstance(error, RetryLater):
            with services.ledger.transaction() as tx:
                services.queue.put(tx, Job("schedules", lane, error.seconds or RETRY_SECONDS))
        return False

    next_at = {
        key: due_at[key] if due_at.get(key, 0) > now else _next_firing(each, now)
        for key, each in schedules.items()
    }
    with services.ledger.transaction() as tx:
        repositories.set_due_times(tx, repository.id, next_at)
        for key, order in orders.items():
            if order and not runs.active_in_lane(tx, order.lane or ""):
                start_run(services, tx, Start(f"{order.lane}/{due_at[key]:.0f}", order))
        if next_at and min(next_at.values()) != min(due_at.values(), default=None):
            services.queue.put(tx, Job("schedules", lane, min(next_at.values()) - now + 0.5))
    return False


def _next_firing(schedule: Schedule, now: float) -> float:
    from croniter import croniter  # Only a server has schedules.

    return float(croniter(schedule.cron, datetime.fromtimestamp(now, UTC)).get_next(float))


def _order(repo: Repo, repository: Repository, schedule: Schedule) -> Order | None:
    """None when the schedule has no prompt. This firing is then skipped, and other schedules still run."""
    name, reason = schedule.name, f"{schedule.prompt_file or 'Its prompt'} is missing or empty."
    try:
        content = repo.file(schedule.prompt_file) if schedule.prompt_file else None
    except GitHubError as error:
        content, reason = None, str(error)
    prompt = schedule.prompt or (content or b"").decode("utf-8-sig", "replace")
    if not prompt.strip():
        log.warning("schedule skipped", repository=repository.name, schedule=name, reason=reason)
        return None
    task = Task(title=name, body=prompt.replace("\r\n", "\n"))
    return Order(task=task, by="a schedule", repository=repository, graph=schedule.graph, schedule=name)
