"""Handles the App being installed on repositories, or removed from them."""

from functools import partial

from zerowright.core.intents import AddRepositories, RemoveRepositories
from zerowright.engine.actions.stop_resume import stop_run
from zerowright.engine.outbox.post import post_in_lane
from zerowright.engine.queue.jobs import Job, Queue
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import repositories, runs, watches
from zerowright.ledger.database import Transaction
from zerowright.workspace.folder import remove

LABELS_AT_ONCE = 20
LABEL_SECONDS = 30
"""The delay between further labels, so that they use little of an installation's hourly write limit."""


def add_repositories(queue: Queue, tx: Transaction, intent: AddRepositories) -> None:
    added = intent.repositories or repositories.of_installation(tx, intent.installation)
    for number, repository in enumerate(added, 1):
        lane = repository.lane()
        repositories.save(tx, repository)
        queue.put(tx, Job("schedules", lane))
        if intent.label:
            label = writes.CreateLabel(repository=repository, name=intent.label)
            delay = max(0, number - LABELS_AT_ONCE) * LABEL_SECONDS
            post_in_lane(queue, tx, lane, f"{lane}/label", label, delay)


def remove_repositories(services: Services, tx: Transaction, intent: RemoveRepositories) -> None:
    """Skips a transferred repository, which the ledger lists under its new installation by now."""
    for repository in repositories.of_installation(tx, intent.installation):
        if intent.only is None or repository.id in intent.only:
            home = repository.lane()
            for run in runs.unfinished(tx, home):
                stop_run(services, tx, run, "Stopped: the App was removed from the repository, or suspended.")
            watches.drop(tx, home)
            repositories.set_due_times(tx, repository.id, {})
            tx.after_commit.append(partial(remove, services.folder(home)))
