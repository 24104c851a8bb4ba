"""Posts the long texts of a delivery, the review and the patch, losing nothing to GitHub's limits."""

from dataclasses import dataclass
from typing import Literal

from zerowright.core import diff
from zerowright.core.redaction import Redacted
from zerowright.engine import outbox
from zerowright.engine.turn import Turn
from zerowright.github import writes
from zerowright.github.patch import patch_pages
from zerowright.github.review import Layout, lay_out


@dataclass(frozen=True)
class Publisher:
    turn: Turn
    address: str

    def send(self, name: str, write: writes.AnyWrite) -> writes.Made:
        return self.turn.send(f"{self.address}/{name}", write)

    def review(self, number: int) -> None:
        run, render = self.turn.run, self.turn.services.render
        paths = [finding.path for finding in run.findings if finding.path]
        changed = {change.path for change in self.turn.mirror.changes(run.base, run.head)}.intersection(paths)
        hunks = diff.parse(self.turn.mirror.diff(run.base, run.head, sorted(changed))) if changed else {}
        layout = lay_out(render, run, hunks)
        if self._review("review", number, layout).declined:
            layout = lay_out(render, run, {})
            self._review("review-unanchored", number, layout)
        self._comments("review", number, layout.pages[1:])
        self._resolve_mended(number)

    def decorate(self, number: int) -> None:
        run = self.turn.run
        options = run.pins.policy.pull_request
        if options.labels or options.reviewers:
            write = writes.Decorate(
                repository=run.order.github, number=number, labels=options.labels, reviewers=options.reviewers
            )
            self._post("decorate", write)

    def patch(self) -> Literal["posted", "unfit"]:
        run = self.turn.run
        assert run.order.thread
        pages = patch_pages(self.turn.services.render, self.turn.mirror.patch(run.pins.start, run.head))
        self._comments("patch", run.order.thread.number, pages)
        return "posted" if pages else "unfit"

    def _review(self, name: str, number: int, layout: Layout) -> writes.Made:
        run = self.turn.run
        review = writes.Review(
            repository=run.order.github,
            number=number,
            commit=run.head,
            body=layout.pages[0],
            comments=layout.comments,
        )
        return self.send(name, review)

    def _comments(self, name: str, number: int, pages: list[Redacted]) -> None:
        for index, page in enumerate(pages):
            self.send(
                f"{name}-{index}",
                writes.Comment(repository=self.turn.run.order.github, number=number, body=page),
            )

    def _resolve_mended(self, number: int) -> None:
        run = self.turn.run
        standing = {finding.key for review in run.reviews.values() for finding in review.findings}
        if mended := [finding.key for finding in run.precedent.open if finding.key not in standing]:
            resolve = writes.Resolve(repository=run.order.github, number=number, findings=mended)
            self._post(f"{self.address}/resolve", resolve)

    def _post(self, name: str, write: writes.AnyWrite) -> None:
        """For what is no reason to fail the run, and so is not awaited."""
        with self.turn.fenced() as tx:
            outbox.post(self.turn.services, tx, self.turn.run, name, write)
