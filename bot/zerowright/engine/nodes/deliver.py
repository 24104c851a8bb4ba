"""Hands the work over. Where it goes depends on where the order came from, and on how the run ended."""

from dataclasses import dataclass

from zerowright.core.decide import Halt, Spot
from zerowright.core.ending import ending, finished
from zerowright.core.graph import DeliverNode
from zerowright.core.run import Notice, Run
from zerowright.core.steps import Delivered, Merged, PullLink, Result, Step
from zerowright.engine import verdicts
from zerowright.engine.commits import fetch, origin
from zerowright.engine.publishing import Publisher
from zerowright.engine.turn import Turn
from zerowright.github import writes
from zerowright.workspace.git import Conflict, Remote


def run(turn: Turn, spot: Spot, node: DeliverNode) -> Step:
    run, delivery = turn.run, _Delivery(turn, spot.address, spot.name)
    if run.changed and (violations := turn.violations()):
        return delivery.step(Delivered(withheld=violations))
    if not run.order.repository:
        return delivery.as_local_branch()
    if not (run.changed or run.order.pull):
        return delivery.step(Delivered())
    if run.changed and (pull := run.order.pull):
        if pull.fork:
            return delivery.as_patch()
        if pull.branch == run.pins.default_branch:
            return delivery.as_side_branch()
    return delivery.as_pull(finished(run).notice, verified=run.sound) or delivery.merge_theirs(node)


def would_lose_work(run: Run) -> bool:
    return run.changed and not run.latest(Delivered, run.head)


def salvage(turn: Turn, halt: Halt) -> Step:
    """However a run comes to rest, its change is handed over, though never onto a person's branch."""
    run, delivery = turn.run, _Delivery(turn, f"{halt.address}/salvage", "salvage")
    if violations := turn.violations():
        return delivery.step(Delivered(withheld=violations))
    if not run.order.repository:
        return delivery.as_local_branch()
    if run.order.pull:
        return delivery.as_patch() if run.order.pull.fork else delivery.as_side_branch()
    judged = halt.state == "failed" and run.evidence
    return (
        judged and delivery.as_pull(ending(run, halt).notice, verified=False)
    ) or delivery.as_side_branch()


@dataclass(frozen=True)
class _Delivery:
    turn: Turn
    address: str
    node: str

    def as_local_branch(self) -> Step:
        run = self.turn.run
        if not (run.changed and run.order.local):
            return self.step(Delivered())
        self.turn.mirror.push(Remote(run.order.local.git_dir), run.head, self._branch)
        return self.step(Delivered(branch=self._branch), parents=[run.head])

    def as_side_branch(self) -> Step:
        run = self.turn.run
        branch = f"{run.pins.policy.pull_request.branch_prefix}kept-{run.id}-{run.head[:7]}"
        return self.step(Delivered(branch=branch, url=self._push("keep", branch).url))

    def as_patch(self) -> Step:
        """A fork's code is never pushed here, where CI would run it with the repository's secrets."""
        return self.step(Delivered(patch=self._publisher.patch()))

    def as_pull(self, verdict: Notice, verified: bool) -> Step | None:
        """None when someone else has pushed to the branch meanwhile."""
        run, render, publisher = self.turn.run, self.turn.services.render, self._publisher
        if run.changed and self._push("push", self._branch).declined:
            return None
        if run.order.local:
            self.as_local_branch()
        theirs, thread = run.order.pull, run.order.thread
        if theirs is None or theirs.ours:
            opened = publisher.send("pull", verdicts.pull(render, run, verdict, verified))
        link = (
            PullLink(number=thread.number, url=thread.url)
            if theirs and thread
            else PullLink(number=opened.id, url=opened.url)
        )
        if not run.pins.branch:
            publisher.decorate(link.number)
        if run.reviews:
            publisher.review(link.number)
        publisher.send("check", verdicts.check(render, run, link.number, verdict, verified))
        return self.step(Delivered(branch=self._branch, pull=link), parents=[run.head])

    def merge_theirs(self, node: DeliverNode) -> Step:
        """Our change goes on top of what they pushed, as a new commit that must be verified again."""
        run, mirror, services = self.turn.run, self.turn.mirror, self.turn.services
        remote = origin(services, run.order)
        theirs = fetch(mirror, remote, f"refs/heads/{self._branch}")
        # After a rewrite, merging would bring back what they took out.
        if "moved" not in node.next or not mirror.is_ancestor(run.parents[0], theirs):
            return self.step(Merged(theirs=theirs, by_someone_else=True), "conflict")
        try:
            tree = mirror.tree(mirror.merge(run.head, theirs, "Merge", run.pins.author))
        except Conflict as conflict:
            return self.step(
                Merged(theirs=theirs, by_someone_else=True, conflicts=conflict.paths), "conflict"
            )
        parents = [theirs, *run.parents[1:]]
        commit = mirror.commit(
            tree, parents, self.turn.commit_message(run.title, run.summary), run.pins.author
        )
        base = mirror.merge_base(fetch(mirror, remote, f"refs/heads/{run.pins.base_branch}"), commit)
        moved = self.step(Merged(theirs=theirs, by_someone_else=True, base=base), "moved", parents=parents)
        return moved.model_copy(update={"commit": commit})

    def step(self, result: Result, outcome: str = "delivered", parents: list[str] | None = None) -> Step:
        head = self.turn.run.head
        return Step(
            address=self.address,
            node=self.node,
            outcome=outcome,
            result=result,
            commit=head,
            parents=parents or [],
        )

    @property
    def _publisher(self) -> Publisher:
        return Publisher(self.turn, self.address)

    @property
    def _branch(self) -> str:
        return self.turn.run.branch(self.turn.services.render.title(self.turn.run.order.task.title))

    def _push(self, name: str, branch: str) -> writes.Made:
        run = self.turn.run
        return self._publisher.send(
            name, writes.Push(repository=run.order.github, commit=run.head, branch=branch)
        )
