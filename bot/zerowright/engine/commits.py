"""A run's commits live in the ledger. A mirror is a cache, which this refills."""

from zerowright.core.errors import RetryLater
from zerowright.core.order import Order
from zerowright.core.runs.run import Run
from zerowright.engine.services import Services
from zerowright.ledger import runs
from zerowright.workspace.git import GitError, MissingRef, Remote
from zerowright.workspace.mirror import Mirror


def origin(services: Services, order: Order) -> Remote:
    return (
        Remote(order.local.git_dir)
        if order.local and not order.repository
        else services.repo(order.github).remote
    )


def fetch(mirror: Mirror, remote: Remote, ref: str) -> str:
    try:
        return mirror.fetch(remote, ref)
    except MissingRef:
        raise
    except GitError as error:
        raise error if remote.local else RetryLater(str(error)) from None


def restored_mirror(services: Services, run: Run) -> Mirror:
    mirror, pins = services.mirror(run.order.home), run.pins
    for commit in {pins.trusted, pins.start}:
        if not mirror.has(commit):
            fetch(mirror, origin(services, run.order), commit)
    with services.ledger.transaction() as tx:
        commits = runs.bundled_commits(tx, run.id)
    for commit in commits:
        if not mirror.has(commit):
            with services.ledger.transaction() as tx:
                bundle = runs.bundle(tx, run.id, commit)
            mirror.unbundle(bundle)
    return mirror
