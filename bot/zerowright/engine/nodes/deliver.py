"""Hands the work over: the branch, the pull request, the review and the check run."""

from dataclasses import dataclass

from zerowright.core import diff
from zerowright.core.decide import Halt, Visit
from zerowright.core.ending import ending, finished
from zerowright.core.errors import ZerowrightError
from zerowright.core.evidence import Grade
from zerowright.core.run import Notice, Run
from zerowright.core.steps import Delivered, PullLink, Step
from zerowright.engine.commits import origin
from zerowright.engine.turn import Turn
from zerowright.github import writes
from zerowright.github.review import Layout, lay_out


def run(turn: Turn, visit: Visit) -> Step:
    delivery = _Delivery(turn, visit.address, visit.name)
    if not turn.run.order.repository:
        return delivery.as_local_branch()
    turn.say("Opening the pull request.")
    return delivery.as_pull(finished(turn.run).notice, verified=turn.run.sound)


def would_lose_work(run: Run) -> bool:
    return run.changed and not run.latest(Delivered, run.head)


def salvage(turn: Turn, halt: Halt) -> Step:
    """However a run comes to rest, its change is handed over: as a draft if it was judged at all."""
    delivery = _Delivery(turn, f"{halt.address}/salvage", "salvage")
    if violations := turn.violations():
        return delivery.step(Delivered(withheld=violations), parents=[])
    if not turn.run.order.repository:
        return delivery.as_local_branch()
    if halt.state == "failed" and turn.run.evidence:
        return delivery.as_pull(ending(turn.run, halt).notice, verified=False)
    return delivery.as_side_branch()


@dataclass(frozen=True)
class _Delivery:
    turn: Turn
    address: str
    node: str

    def as_local_branch(self) -> Step:
        run, services = self.turn.run, self.turn.services
        branch = run.branch(services.render.title(run.order.task.title))
        self.turn.mirror.push(origin(services, run.order), run.head, branch)
        return self.step(Delivered(branch=branch), parents=[run.head])

    def as_side_branch(self) -> Step:
        run = self.turn.run
        branch = f"zero/kept-{run.id}-{run.head[:7]}"
        return self.step(Delivered(branch=branch, url=self._push(branch).url), parents=[])

    def as_pull(self, verdict: Notice, verified: bool) -> Step:
        run, render = self.turn.run, self.turn.services.render
        branch = run.branch(render.title(run.order.task.title))
        pushed = self._push(branch)
        values = {"run": run, "evidence": run.evidence, "verdict": verdict, "verified": verified}
        pull = writes.Pull(
            repository=run.order.github,
            branch=branch,
            base=run.pins.base_branch,
            title=render.title(run.title),
            body=render("pull", **values, closes=run.order.thread and run.order.thread.number),
            draft=not verified,
        )
        opened = self._send("pull", pull)
        if run.reviews:
            self._review(opened.id)
        check = writes.CheckRun(
            repository=run.order.github,
            commit=run.head,
            conclusion=_conclusion(run, verified),
            title=render.title(verdict.headline),
            summary=render("pull", **values, closes=None),
            details_url=opened.url,
        )
        self._send("check", check)
        result = Delivered(branch=branch, url=pushed.url, pull=PullLink(number=opened.id, url=opened.url))
        return self.step(result, parents=[run.head])

    def _push(self, branch: str) -> writes.Made:
        run = self.turn.run
        pushed = self._send("push", writes.Push(repository=run.order.github, commit=run.head, branch=branch))
        if pushed.declined:
            raise ZerowrightError(f"Someone else pushed to {branch}, and Zerowright never forces a push.")
        return pushed

    def _review(self, number: int) -> None:
        run, render = self.turn.run, self.turn.services.render
        layout = lay_out(render, run, diff.parse(self.turn.mirror.diff(run.pins.base, run.head)))
        if self._post_review("review", number, layout).declined:
            layout = lay_out(render, run, {})
            self._post_review("review-unanchored", number, layout)
        for index, page in enumerate(layout.pages[1:]):
            self._send(
                f"review-{index}", writes.Comment(repository=run.order.github, number=number, body=page)
            )

    def _post_review(self, name: str, number: int, layout: Layout) -> writes.Made:
        run = self.turn.run
        review = writes.Review(
            repository=run.order.github,
            number=number,
            commit=run.head,
            body=layout.pages[0],
            comments=layout.comments,
        )
        return self._send(name, review)

    def _send(self, name: str, effect: writes.AnyWrite) -> writes.Made:
        return self.turn.send(f"{self.address}/{name}", effect)

    def step(self, result: Delivered, parents: list[str]) -> Step:
        head = self.turn.run.head
        return Step(
            address=self.address,
            node=self.node,
            outcome="delivered",
            result=result,
            commit=head,
            parents=parents,
        )


def _conclusion(run: Run, verified: bool) -> writes.Conclusion:
    if verified:
        return "success"
    failed = run.evidence is not None and run.evidence.grade is Grade.FAILED
    # `neutral` would satisfy a required check.
    return "failure" if failed or run.rejected else "action_required"
