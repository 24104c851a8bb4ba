"""Check runs, the App's and other apps', and their buttons."""

from zerowright.demo.github.forms import CheckOutput, NewAnnotation, NewButton, NewCheck, invalid
from zerowright.demo.github.repository_base import RepositoryBase
from zerowright.demo.github.users import MAINTAINER, FakeUser
from zerowright.demo.json_values import Json


class FakeCheckRun:
    def __init__(self, repo: RepositoryBase, form: NewCheck, by: FakeUser) -> None:
        if repo.storage.resolve(form.head_sha) != form.head_sha:
            raise invalid(f"No commit found for SHA: {form.head_sha}")
        self.repo = repo
        self.site = repo.site
        self.id = next(self.site.ids)
        self.author = by
        self.log: str | None = None  # Only a job of GitHub Actions has one.
        self.name = form.name
        self.head_sha = form.head_sha
        self.status = "queued"
        self.conclusion: str | None = None
        self.external_id = ""
        self.details_url: str | None = None
        self.started_at = self.site.timestamp()
        self.completed_at: str | None = None
        self.output: CheckOutput | None = None
        self.annotations: list[NewAnnotation] = []
        self.actions: list[NewButton] = []
        self.update(form, created=True)

    def __repr__(self) -> str:
        return f"<check {self.name}: {self.conclusion or self.status}, {self.output!r}>"

    @property
    def suite_id(self) -> int:
        return int(self.head_sha[:8], 16) + self.author.id

    def update(self, form: NewCheck, *, created: bool = False) -> None:
        if form.status == "completed" and not form.conclusion:
            raise invalid("A completed check run needs a conclusion")
        for field in ("status", "external_id", "details_url", "output", "actions"):
            if (value := getattr(form, field)) is not None:
                setattr(self, field, value)
        if form.output:
            self.annotations += form.output.annotations
        if form.conclusion:
            self.status, self.conclusion = "completed", form.conclusion
            self.completed_at = self.site.timestamp()
        else:
            self.conclusion = self.completed_at = None
        if created:
            self._emit("created", self.author)
        if form.conclusion:
            self._emit("completed", self.author)

    def press(self, identifier: str, by: FakeUser = MAINTAINER) -> None:
        """Presses one of the check run's buttons."""
        shown = [button.identifier for button in self.actions if self.status == "completed"]
        if identifier not in shown:
            raise AssertionError(f"No button {identifier!r} is shown, only {shown}")
        self._emit("requested_action", by, requested_action={"identifier": identifier})

    def rerequest(self) -> None:
        """Presses GitHub's own "Re-run" button."""
        self._emit("rerequested", MAINTAINER)

    def _emit(self, action: str, by: FakeUser, **extra: object) -> None:
        with self.site.locked():
            self.repo.emit("check_run", {"action": action, "check_run": self.json(), **extra}, by)

    def json(self) -> Json:
        url, app = f"{self.repo.url}/check-runs/{self.id}", self.site.app_json()
        if self.author != self.site.bot:
            slug, number = self.author.login.removesuffix("[bot]"), self.author.id
            app |= {"id": number, "node_id": f"A_{number}", "slug": slug, "name": slug}
            app["html_url"] = f"{self.site.url}/apps/{slug}"
        output = {key: getattr(self.output, key, None) for key in ("title", "summary", "text")}
        annotations = {"annotations_count": len(self.annotations), "annotations_url": f"{url}/annotations"}
        copied = "id name head_sha status conclusion external_id details_url started_at completed_at"
        return {key: getattr(self, key) for key in copied.split()} | {
            "node_id": f"CheckRun_{self.id}",
            "url": url,
            "html_url": f"{self.repo.html_url}/runs/{self.id}",
            "output": output | annotations,
            "check_suite": {"id": self.suite_id},
            "app": app,
            "pull_requests": self.repo.pulls_json_at(self.head_sha),
        }
