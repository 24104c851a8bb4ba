"""A run's commits live in the ledger. A mirror is a cache, which this refills."""

from zerowright.core.errors import RetryLater
from zerowright.core.order import Order
from zerowright.core.run import Run
from zerowright.engine.services import Services
from zerowright.ledger import runs
from zerowright.workspace.git import GitError, MissingRef, Remote
from zerowright.workspace.mirror import Mirror


def mirror_of(services: Services, order: Order) -> Mirror:
    return Mirror(services.folder(order.home) / "mirror.git")


def fetch(mirror: Mirror, remote: Remote, ref: str) -> str:
    try:
        return mirror.fetch(remote, ref)
    except MissingRef:
        raise
    except GitError as error:
        raise RetryLater(str(error)) from None


def restored_mirror(services: Services, run: Run) -> Mirror:
    mirror, pins = mirror_of(services, run.order), run.pins
    for commit in {pins.trusted, pins.start}:
        if not mirror.has(commit):
            fetch(mirror, services.repo(run.order.repository).remote, commit)
    with services.ledger.transaction() as tx:
        for commit in runs.bundled_commits(tx, run.id):
            if not mirror.has(commit):
                mirror.unbundle(runs.bundle(tx, run.id, commit))
    return mirror
