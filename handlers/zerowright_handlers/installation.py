"""Where the App is installed, and what each repository's default branch schedules."""

from collections.abc import Iterator

from zerowright.core.events import (
    InstallationEvent,
    InstallationRepositoriesEvent,
    PushEvent,
    RepositoryChangedEvent,
    RepositoryEvent,
)
from zerowright.core.intents import AddRepositories, Intent, RemoveRepositories
from zerowright.core.routing import Facts, Router
from zerowright_handlers.issues import LABEL


def register(router: Router) -> None:
    router.on(InstallationEvent, "created", "unsuspend", handle=installed)
    router.on(
        InstallationEvent,
        "deleted",
        "suspend",
        handle=lambda event, _: [RemoveRepositories(event.installation.id)],
    )
    router.on(InstallationRepositoriesEvent, handle=selection_changed)
    router.on(RepositoryChangedEvent, "renamed", "transferred", "edited", "unarchived", handle=changed)
    router.on(RepositoryChangedEvent, "deleted", "archived", handle=gone)
    router.on(
        PushEvent,
        when=lambda event: event.ref == f"refs/heads/{event.repository.default_branch}",
        handle=changed,
    )


def installed(event: InstallationEvent, _facts: Facts) -> Iterator[Intent]:
    yield AddRepositories(event.installation.id, event.located(event.repositories), LABEL)


def selection_changed(event: InstallationRepositoriesEvent, _facts: Facts) -> Iterator[Intent]:
    yield RemoveRepositories(event.installation.id, only=[each.id for each in event.repositories_removed])
    if event.repositories_added:
        yield AddRepositories(event.installation.id, event.located(event.repositories_added), LABEL)


def changed(event: RepositoryEvent, _facts: Facts) -> Iterator[Intent]:
    yield AddRepositories(event.installation.id, [event.where])


def gone(event: RepositoryEvent, _facts: Facts) -> Iterator[Intent]:
    yield RemoveRepositories(event.installation.id, only=[event.repository.id])
