"""The App's check runs, and their buttons."""

from typing import TYPE_CHECKING

from zerowright.demo.github.forms import CheckEdit, CheckOutput, NewAnnotation, NewButton, NewCheck, invalid
from zerowright.demo.github.users import MAINTAINER, FakeUser, Json

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository


class FakeCheckRun:
    def __init__(self, repo: "FakeRepository", form: NewCheck) -> None:
        if repo.storage.resolve(form.head_sha) != form.head_sha:
            raise invalid(f"No commit found for SHA: {form.head_sha}")
        self.repo = repo
        self.world = repo.world
        self.id = next(self.world.ids)
        self.name = form.name
        self.head_sha = form.head_sha
        self.status = "queued"
        self.conclusion: str | None = None
        self.external_id = ""
        self.details_url: str | None = None
        self.started_at = self.world.timestamp()
        self.completed_at: str | None = None
        self.output: CheckOutput | None = None
        self.annotations: list[NewAnnotation] = []
        self.actions: list[NewButton] = []
        self.update(form, created=True)

    def __repr__(self) -> str:
        return f"<check {self.name}: {self.conclusion or self.status}, {self.output!r}>"

    @property
    def author(self) -> FakeUser:
        return self.world.bot

    @property
    def suite_id(self) -> int:
        return int(self.head_sha[:8], 16) + self.author.id

    def app_json(self) -> Json:
        return self.world.app_json()

    def update(self, form: CheckEdit, *, created: bool = False) -> None:
        if (form.status == "completed" or form.completed_at) and not (form.conclusion or self.conclusion):
            raise invalid("A completed check run needs a conclusion")
        for field in ("name", "status", "external_id", "details_url", "started_at", "output", "actions"):
            if (value := getattr(form, field)) is not None:
                setattr(self, field, value)
        if form.output:
            self.annotations += form.output.annotations
        if form.conclusion:
            self.status, self.conclusion = "completed", form.conclusion
            self.completed_at = form.completed_at or self.world.timestamp()
        elif self.status != "completed":
            self.conclusion = self.completed_at = None
        if created:
            self._emit("created", self.author)
        if form.conclusion:
            self._emit("completed", self.author)

    def press(self, identifier: str, by: FakeUser = MAINTAINER) -> None:
        shown = [button.identifier for button in self.actions if self.status == "completed"]
        if identifier not in shown:
            raise AssertionError(f"No button {identifier!r} is shown, only {shown}")
        self._emit("requested_action", by, requested_action={"identifier": identifier})

    def rerequest(self, by: FakeUser = MAINTAINER) -> None:
        self._emit("rerequested", by)

    def _emit(self, action: str, by: FakeUser, **extra: object) -> None:
        with self.world.acting():
            self.repo.emit("check_run", {"action": action, "check_run": self.json(), **extra}, by)

    def json(self) -> Json:
        repo = self.repo
        url = f"{repo.url}/check-runs/{self.id}"
        home = {"id": repo.id, "url": repo.url, "name": repo.name}
        pulls = [
            {
                "id": pull.id,
                "number": pull.number,
                "url": pull.url,
                "head": {"ref": pull.branch, "sha": pull.head, "repo": home},
                "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
            }
            for pull in repo.pulls
            if (pull.source, pull.head, pull.state) == (repo, self.head_sha, "open")  # Never a fork's.
        ]
        output = {key: getattr(self.output, key, None) for key in ("title", "summary", "text")}
        annotations = {"annotations_count": len(self.annotations), "annotations_url": f"{url}/annotations"}
        plain = "id name head_sha status conclusion external_id details_url started_at completed_at"
        return {key: getattr(self, key) for key in plain.split()} | {
            "node_id": f"CheckRun_{self.id}",
            "url": url,
            "html_url": f"{repo.html_url}/runs/{self.id}",
            "output": output | annotations,
            "check_suite": {"id": self.suite_id},
            "app": self.app_json(),
            "pull_requests": pulls,
        }
