"""`doctor --live`: makes a run's writes on a scratch repository, with no model, and then undoes them."""

import re
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from zerowright.cli import terminal
from zerowright.cli.doctor import webhooks
from zerowright.cli.doctor.base import Component, Components, Diagnosis, DoctorCheck
from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.core.order import Repository
from zerowright.github import writes
from zerowright.github.api import GitHubError
from zerowright.github.app import App, AppObserver
from zerowright.github.repo import Repo
from zerowright.github.writes import WriteAttempt, WriteResult
from zerowright.sources.github import REPOSITORY
from zerowright.workspace.git import MissingRef
from zerowright.workspace.mirror import Mirror

T = TypeVar("T")

RETRY_WAITS = (1, 2, 4)

_BRANCH_RULES = "See that no ruleset or branch protection keeps the App from the branches `zero/*`."


def confirm(name: str, is_confirmed: bool) -> None:
    """Raises `ConfigError` unless `name` is a repository's, and the user agrees to the writes."""
    if not re.fullmatch(REPOSITORY, name):
        raise ConfigError("Give --live a repository as OWNER/REPO, such as `--live acme/scratch`.")
    if is_confirmed:
        return
    print(
        f"This opens an issue, a branch and a pull request in {name}, as the App, and then closes them.\n"
        "Its watchers may be notified, and the issue and the pull request stay in its history.\n"
        "Type the repository's name to go on: ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip().lower() != name.lower():
        raise ConfigError(f"Nothing was written. To confirm, type {name}, or pass --yes.")


class LiveTrial:
    """The steps on one repository. A step that fails skips those that need its result."""

    def __init__(self, name: str, components: Components, cleanup: ExitStack) -> None:
        self._name, self._components = name, components
        self._key = secrets.token_hex(4)
        self._branch, self._file = f"zero/doctor-{self._key}", f"zerowright-doctor-{self._key}.txt"
        self._title = components.redact(f"Test of Zerowright's set-up ({self._key})")
        self._text = components.redact("`zerowright doctor --live` made this, and closes it again.")
        self._mirror = Component("git", "It cannot be used.", partial(self._make_mirror, cleanup))
        self._access = Component("live-access", f"The App cannot use {name}.", self._locate)
        self._issue = Component("live-issue", "It could not be opened.", self._open_issue)
        self._commit = Component("live-push", "No branch could be pushed.", self._push)
        self._pull = Component("live-pull", "It could not be opened.", self._open_pull)
        self._review = Component("live-review", "It could not be posted.", self._post_review)
        self._check = Component("live-check", "It could not be posted.", self._post_check)
        # What is still open, each with the request that closes it.
        self._open: dict[str, Callable[[], object]] = {}
        cleanup.callback(self._clean_up_after_interrupt)

    def checks(self) -> Iterator[tuple[str, DoctorCheck]]:
        yield "live-access", _ok(lambda: f"The App has a token for {self._repo.details.full_name}.")
        yield "live-issue", _ok(lambda: f"Opened {self._issue().url}.")
        yield "live-webhook", self._webhook
        yield "live-push", _ok(lambda: f"Pushed {self._commit()[:12]} to {self._branch}.")
        yield "live-pull", _ok(lambda: f"Opened {self._pull().url}.")
        yield "live-review", _ok(lambda: f"Posted {self._review().url}, with a comment on a line.")
        yield "live-check", _ok(lambda: f"Posted {self._check().url}.")
        yield "live-cleanup", self._clean_up

    @property
    def _repository(self) -> Repository:
        return self._access()[0]

    @property
    def _repo(self) -> Repo:
        return self._access()[1]

    def _make_mirror(self, cleanup: ExitStack) -> Mirror:
        self._components.git()
        return Mirror(Path(cleanup.enter_context(TemporaryDirectory()), "mirror.git"))

    def _locate(self) -> tuple[Repository, Repo]:
        settings, owner = self._components.settings(), self._name.partition("/")[0]
        if settings.has_no_app:
            raise ConfigError("There is no App. Run this with the server's variables and ZERO_HOME.")
        install = f"{self._components.app().html_url}/installations/new"
        if settings.allowed_owners and owner.lower() not in settings.allowed_owners:
            raise ConfigError(f"Add `{owner}` to ZERO_OWNERS, or name a repository of an account in it.")
        observer = AppObserver(self._components.redact.add_secret, lambda: None, lambda *_: None)
        app = App(settings.github_api_url, settings.app_id, settings.read_private_key(), observer)
        try:
            repository = app.locate(self._name)
        except (ConfigError, GitHubError) as error:
            raise ConfigError(f"{error}\nCheck the name, and the App's installation at {install}.") from None
        return repository, Repo(app, repository)

    def _open_issue(self) -> WriteResult:
        issues = f"{self._repo.path}/issues"
        with self._explained("issues: write", "See that the repository has issues turned on."):
            issue = WriteResult.of(self._repo.api.send("POST", issues, title=self._title, body=self._text))
        self._open[issue.url] = partial(self._repo.api.send, "PATCH", f"{issues}/{issue.id}", state="closed")
        return issue

    def _webhook(self, components: Components) -> Iterator[Diagnosis]:
        """Closes the issue to cause a webhook. The server ignores the opening of an issue with no label."""
        issue = self._issue()
        with self._explained("issues: write"):
            self._close(issue.url)
        yield webhooks.follow_closed_issue(components, self._repository.id, issue.id)

    def _push(self) -> str:
        repo, mirror = self._repo, self._mirror()
        with self._explained("contents: write", _BRANCH_RULES):
            try:
                base = mirror.fetch(repo.remote, f"refs/heads/{repo.details.default_branch}")
            except MissingRef:
                raise ConfigError("The repository is empty. Commit a file to it, such as a README.") from None
            tree = mirror.tree_with_file(base, self._file, f"{self._text}\n".encode())
            commit = mirror.commit(tree, [base], f"{self._title} [skip ci]", repo.author)
            # Noted first, since a push can succeed although its reply is lost.
            self._open[f"the branch {self._branch}"] = self._delete_branch
            self._send(writes.PushBranch(repository=self._repository, commit=commit, branch=self._branch))
        return commit

    def _delete_branch(self) -> None:
        try:
            self._repo.api.send("DELETE", f"{self._repo.path}/git/refs/heads/{self._branch}")
        except GitHubError:
            if self._repo.api.find(f"{self._repo.path}/branches/{self._branch}"):
                raise

    def _open_pull(self) -> WriteResult:
        self._commit()
        write = writes.OpenPull(
            repository=self._repository,
            branch=self._branch,
            base=self._repo.details.default_branch,
            title=self._title,
            receipt=self._text,
            description=self._components.redact(""),
            draft=True,  # So that no code owner is asked for a review, and nothing merges it.
        )
        with self._explained("pull_requests: write"):
            pull = self._send(write)
        path = f"{self._repo.path}/pulls/{pull.id}"
        self._open[pull.url] = partial(self._repo.api.send, "PATCH", path, state="closed")
        return pull

    def _post_review(self) -> WriteResult:
        number, commit = self._pull().id, self._commit()
        comment = writes.InlineComment(finding=self._key, path=self._file, line=1, body=self._text)
        write = writes.PostReview(
            repository=self._repository, number=number, commit=commit, body=self._text, comments=[comment]
        )
        with self._explained("pull_requests: write"):
            review = self._send(write)
        if review.declined:
            raise ConfigError("GitHub refused the comment's line. Try again, and report it if it lasts.")
        return review

    def _post_check(self) -> WriteResult:
        number, commit = self._pull().id, self._commit()
        path = self._components.redact(self._file)
        write = writes.PostCheckRun(
            repository=self._repository,
            commit=commit,
            number=number,
            rerun="verify",
            conclusion="failure",  # Nothing was verified, and `zero` may be a required check.
            title=self._title,
            summary=self._text,
            annotations=[writes.Annotation(path=path, line=1, level="notice", message=self._text)],
        )
        with self._explained("checks: write"):
            return self._send(write)

    def _clean_up(self, _components: Components) -> Iterator[Diagnosis]:
        self._access()
        if left := self._close_all():
            summary, errors = f"Left open: {', '.join(left)}.", "\n".join(left.values())
            yield Diagnosis("problem", summary, "Close or delete that on GitHub.", output=errors)
        else:
            yield Diagnosis("ok", "What these steps opened is closed, and their branch is gone.")

    def _clean_up_after_interrupt(self) -> None:
        for name, error in self._close_all().items():
            terminal.show_error(self._components.redact, ZerowrightError(f"Left open: {name}. {error}"))

    def _close_all(self) -> dict[str, str]:
        """Closes the newest first. Returns what could not be closed, each with its error."""
        left = {}
        for name in reversed(list(self._open)):
            try:
                self._close(name)
            except ZerowrightError as error:
                left[name] = str(error)
                del self._open[name]
        return left

    def _close(self, name: str) -> None:
        _retried(lambda _is_retry: self._open[name]())
        del self._open[name]

    def _send(self, write: writes.AnyWrite) -> WriteResult:
        attempt = partial(WriteAttempt, self._repo, self._mirror, f"doctor/{self._key}", None)
        return _retried(lambda is_retry: write.perform(attempt(is_retry)))

    @contextmanager
    def _explained(self, permission: str, other_fix: str = "") -> Iterator[None]:
        """Turns a failure into a `ConfigError` that names the fix."""
        try:
            yield
        except ConfigError:
            raise
        except ZerowrightError as error:
            if isinstance(error, RetryLater):
                fix = f'Try again. If GitHub did make something named "{self._title}", close it.'
            else:
                fix = f"{other_fix} An archived repository takes no writes.".strip()
            # Also after `RetryLater`, since a new token that lacks a permission raises that too.
            with suppress(ZerowrightError):
                fix = self._repo.how_to_grant([permission]) or fix
            raise ConfigError(f"{error}\n{fix}") from None


def _ok(summary: Callable[[], str]) -> DoctorCheck:
    return lambda _components: iter([Diagnosis("ok", summary())])


def _retried(request: Callable[[bool], T]) -> T:
    """Calls `request(is_retry)` again after a temporary failure, as a run's outbox would."""
    for number, seconds in enumerate(RETRY_WAITS):
        try:
            return request(number > 0)
        except RetryLater:
            time.sleep(seconds)
    return request(True)
