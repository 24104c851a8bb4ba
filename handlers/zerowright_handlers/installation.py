"""Keeps the list of the App's repositories up to date, with the schedules on their default branches."""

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
    router.on(InstallationEvent, "created", "unsuspend", handle=on_installed)
    router.on(InstallationEvent, "deleted", "suspend", handle=on_uninstalled)
    router.on(InstallationRepositoriesEvent, handle=on_selection_changed)
    router.on(RepositoryChangedEvent, "renamed", "transferred", "edited", "unarchived", handle=on_changed)
    router.on(RepositoryChangedEvent, "deleted", "archived", handle=on_removed)
    router.on(
        PushEvent,
        when=lambda event: event.ref == f"refs/heads/{event.repository.default_branch}",
        handle=on_changed,
    )


def on_installed(event: InstallationEvent, _facts: Facts) -> Iterator[Intent]:
    yield AddRepositories(event.installation.id, event.located(event.repositories), LABEL)


def on_uninstalled(event: InstallationEvent, _facts: Facts) -> Iterator[Intent]:
    yield RemoveRepositories(event.installation.id)


def on_selection_changed(event: InstallationRepositoriesEvent, _facts: Facts) -> Iterator[Intent]:
    yield RemoveRepositories(event.installation.id, only=[each.id for each in event.repositories_removed])
    if event.repositories_added:
        yield AddRepositories(event.installation.id, event.located(event.repositories_added), LABEL)


def on_changed(event: RepositoryEvent, _facts: Facts) -> Iterator[Intent]:
    yield AddRepositories(event.installation.id, [event.where])


def on_removed(event: RepositoryEvent, _facts: Facts) -> Iterator[Intent]:
    yield RemoveRepositories(event.installation.id, only=[event.repository.id])
