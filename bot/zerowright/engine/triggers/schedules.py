"""Starts the policy's scheduled runs. Each firing is a delayed job, which queues the next."""

import time
from datetime import UTC, datetime

import structlog
from croniter import croniter

from zerowright.core.config.policy import Schedule
from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.core.intents import Start
from zerowright.core.order import Order, Repository
from zerowright.core.task import Task
from zerowright.engine.actions.apply import start_run
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github.repo import Repo
from zerowright.ledger import repositories, runs

RETRY_SECONDS = 300

log = structlog.get_logger()


def run_schedules(services: Services, lane: str, now: float | None = None) -> bool:
    """Reads the default branch each time, so a schedule follows it even when a push went unannounced."""
    now = now or time.time()
    with services.ledger.transaction() as tx:
        repository = repositories.find(tx, Repository.id_in(lane))
        before = repositories.timetable(tx, repository.id) if repository else {}
    if repository is None:
        return False
    repo = services.repo(repository)
    try:
        schedules = {f"{each.name} {each.cron}": each for each in repo.policy().schedules}
        due = [
            (key, _order(repo, repository, each))
            for key, each in schedules.items()
            if before.get(key, now + 1) <= now
        ]
    except ZerowrightError as error:
        log.warning("schedules not read", repository=repository.name, reason=str(error))
        # A fixed file or a reinstalled App announces itself. An outage does not.
        if isinstance(error, RetryLater):
            with services.ledger.transaction() as tx:
                services.queue.put(tx, Job("schedules", lane, error.seconds or RETRY_SECONDS))
        return False

    after = {
        key: before[key] if before.get(key, 0) > now else _following(each, now)
        for key, each in schedules.items()
    }
    with services.ledger.transaction() as tx:
        repositories.set_timetable(tx, repository.id, after)
        for key, order in due:
            if not runs.in_line(tx, order.lane or ""):
                start_run(services, tx, Start(f"{order.lane}/{before[key]:.0f}", order))
        if after and min(after.values()) != min(before.values(), default=None):
            services.queue.put(tx, Job("schedules", lane, min(after.values()) - now + 0.5))
    return False


def _following(schedule: Schedule, now: float) -> float:
    return float(croniter(schedule.cron, datetime.fromtimestamp(now, UTC)).get_next(float))


def _order(repo: Repo, repository: Repository, schedule: Schedule) -> Order:
    prompt = schedule.prompt or (repo.file(schedule.prompt_file or "") or b"").decode("utf-8-sig", "replace")
    if not prompt.strip():
        raise ConfigError(
            f"The schedule `{schedule.name}` has no prompt: {schedule.prompt_file} is missing or empty."
        )
    task = Task(title=schedule.name, body=prompt.replace("\r\n", "\n"))
    return Order(
        task=task, by="a schedule", repository=repository, graph=schedule.graph, schedule=schedule.name
    )
