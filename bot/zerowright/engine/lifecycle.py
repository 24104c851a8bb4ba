"""The App comes to a repository, or leaves it."""

from functools import partial

from zerowright.core.intents import Arrive, Leave
from zerowright.engine import control
from zerowright.engine.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import repositories, runs, watches
from zerowright.ledger.database import Transaction
from zerowright.workspace.folder import remove


def arrive(services: Services, tx: Transaction, intent: Arrive) -> None:
    for repository in intent.repositories or repositories.of_installation(tx, intent.installation):
        repositories.note(tx, repository)
        services.queue.put(tx, Job("schedules", repository.lane()))


def leave(services: Services, tx: Transaction, intent: Leave) -> None:
    """A repository that was transferred belongs to another installation by now, and is not among these."""
    for repository in repositories.of_installation(tx, intent.installation):
        if intent.only is None or repository.id in intent.only:
            home = repository.lane()
            for run in runs.unfinished(tx, home):
                control.stop(
                    services, tx, run, "Stopped: the App was removed from the repository, or suspended."
                )
            watches.drop(tx, home)
            repositories.set_timetable(tx, repository.id, {})
            tx.after_commit.append(partial(remove, services.folder(home)))
