"""The `deliver` node: publishes the change as a pull request, a branch or a patch, with its verdict."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from zerowright.core.errors import Cancelled, RetryLater, ZerowrightError
from zerowright.core.evidence import Observation
from zerowright.core.graphs.nodes import DeliverNode
from zerowright.core.notice import Notice
from zerowright.core.runs.decide import Halt, NodeRef
from zerowright.core.runs.notices import completed, ending_at
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Delivered, Merged, PullLink, Signed, Step, StepResult
from zerowright.engine.actions.withdrawal import stop_if_withdrawn
from zerowright.engine.commits import fetch, origin
from zerowright.engine.outbox import verdicts
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.nodes.merge import merge_base_in
from zerowright.engine.runs.publisher import Publisher
from zerowright.engine.runs.pull_template import pull_template
from zerowright.github import writes
from zerowright.ledger import runs
from zerowright.workspace.git import BranchMoved, MergeConflict, MissingRef, PushRefused, Remote


class _OutdatedWorkflows(Exception):
    """GitHub refused the commit, because the base branch has changed a workflow since the run began."""


def run(claim: RunClaim, ref: NodeRef, node: DeliverNode) -> Step:
    run, pull = claim.run, claim.run.order.pull
    delivery = _Delivery(claim, ref, handles_outdated_workflows="moved" in node.next)
    if run.changed and (violations := claim.violations()):
        return delivery.step(Delivered(withheld=violations))
    if not run.order.repository:
        return delivery.as_local_branch()
    if not (run.changed or pull):
        return delivery.step(Delivered())
    if run.changed and pull and pull.fork:
        return delivery.as_patch()
    try:
        if signed := delivery.sign():
            return signed
        if run.changed and pull and pull.branch == run.pins.default_branch:
            return delivery.as_side_branch()
        return delivery.as_pull(completed(run).notice, run.head_passes) or delivery.merge_their_push(node)
    except _OutdatedWorkflows:
        return delivery.move_onto_base()


def has_undelivered_change(run: Run) -> bool:
    """Whether the head commit is unpublished, or a local branch has a provisional commit to replace."""
    return (run.changed and not run.latest(Delivered, run.head)) or _has_undone_commit(run)


def _has_undone_commit(run: Run) -> bool:
    """Whether unfinished work was saved to a local branch, and the resumed run no longer has that commit."""
    last = next((step for step in reversed(run.steps) if isinstance(step.result, Delivered)), None)
    is_provisional = last and not last.parents and run.delivery and run.delivery.branch
    return bool(last and is_provisional and last.commit != run.head and not run.order.repository)


def keep_unfinished_work(claim: RunClaim, halt: Halt) -> Step:
    """Publishes the change of a run that halts before `deliver`, but never to a person's branch."""
    run, pull = claim.run, claim.run.order.pull
    delivery = _Delivery(claim, NodeRef("", "salvage", f"{halt.address}/salvage"))
    if violations := claim.violations():
        return delivery.step(Delivered(withheld=violations))
    if not run.order.repository:
        return delivery.as_local_branch(is_provisional=run.evidence is None)
    if pull and pull.fork:
        return delivery.as_patch()
    try:
        if signed := delivery.sign():
            return signed
        is_judged = halt.state == "failed" and run.evidence and not pull
        draft = delivery.as_pull(ending_at(run, halt).notice, verified=False) if is_judged else None
        return draft or delivery.as_side_branch()
    except _OutdatedWorkflows:
        why = "has changed a workflow since the run began, so GitHub refuses the push"
        return delivery.step(Delivered(withheld=[Observation(check=run.pins.base_branch, why=why)]))


@dataclass(frozen=True)
class _Delivery:
    """The ways to publish the head commit. A method that waits for the outbox is called again afterwards."""

    claim: RunClaim
    ref: NodeRef
    handles_outdated_workflows: bool = True
    """False if the graph cannot verify a merge with the base. GitHub's refusal then fails the run."""

    def sign(self) -> Step | None:
        """If the head needs a signature, a step that replaces it with a signed copy. The node then reruns."""
        run, mirror = self.claim.run, self.claim.mirror
        if not (run.pins.sign and run.changed) or run.latest(Signed, run.head):
            return None
        result = self._upload("sign", writes.SignCommit(repository=run.order.github, commit=run.head))
        if result.declined:
            return None
        try:
            signed = fetch(mirror, origin(self.claim.services, run.order), result.commit)
        except MissingRef as error:  # It may not have reached all of GitHub's servers.
            raise RetryLater(str(error)) from None
        if mirror.tree(signed) != mirror.tree(run.head):
            raise ZerowrightError(
                f"GitHub's signed copy of {run.head[:12]} has other files, so it is not used."
            )
        ref = replace(self.ref, address=f"{self.ref.address}/sign")
        return self.claim.step(ref, "signed", Signed(unsigned=run.head), signed)

    def as_local_branch(self, is_provisional: bool = False) -> Step:
        """Commits to a branch of the user's checkout. The run's next commit replaces a provisional one."""
        run, mirror = self.claim.run, self.claim.mirror
        if not (run.order.local and (run.changed or _has_undone_commit(run))):
            return self.step(Delivered())
        remote = Remote(run.order.local.git_dir)
        try:
            mirror.push(remote, run.head, self._branch)
        except BranchMoved:
            # With no change to deliver, a branch that its user has built on is theirs, and is left alone.
            with suppress(*(() if run.changed else (BranchMoved, PushRefused))):
                mirror.push(remote, run.head, self._branch, replacing=self._provisional_commit)
        return self.step(Delivered(branch=self._branch), parents=[] if is_provisional else [run.head])

    def as_side_branch(self) -> Step:
        """Pushes to a new branch with no pull request, so that the work is not lost."""
        run = self.claim.run
        branch = f"{run.pins.policy.pull_request.branch_prefix}kept-{run.id}-{run.head[:7]}"
        return self.step(Delivered(branch=branch, url=self._push("keep", branch, expected="").url))

    def as_patch(self) -> Step:
        """A fork's code is never pushed here, where CI would run it with the repository's secrets."""
        return self.step(Delivered(patch=self._publisher.patch()))

    def as_pull(self, verdict: Notice, verified: bool) -> Step | None:
        """Pushes, and posts the verdict on the pull request. None if someone moved or deleted the branch."""
        run, render, publisher = self.claim.run, self.claim.services.render, self._publisher
        if run.changed and self._push("push", self._branch, run.branch_tip).declined:
            return None
        if run.order.local:
            self.as_local_branch()
        pull, thread = run.order.pull, run.order.thread
        if pull is None or pull.ours:
            write = verdicts.pull_write(render, run, verdict, verified, pull_template(self.claim))
            opened = publisher.send("pull", write)
        number, url = (thread.number, thread.url) if pull and thread else (opened.id, opened.url)
        if not run.pins.branch:
            with self.claim.fenced() as tx:  # From now on, closing the pull request stops the run.
                runs.link_pull(tx, run.id, run.order.github.lane(number))
            publisher.labels_and_reviewers(number)
        if run.reviews:
            publisher.review(number, verdict)
        publisher.send("check", verdicts.check_run_write(render, run, number, verdict, verified))
        link = PullLink(number=number, url=url)
        return self.step(Delivered(branch=self._branch, pull=link), parents=[run.head])

    def merge_their_push(self, node: DeliverNode) -> Step:
        """Puts our change on top of what someone else pushed, as a new commit to be verified again."""
        run, mirror, services = self.claim.run, self.claim.mirror, self.claim.services
        if stop_if_withdrawn(services, run, will_push=True):
            raise Cancelled
        remote = origin(services, run.order)
        theirs = fetch(mirror, remote, f"refs/heads/{self._branch}")
        merged = partial(Merged, theirs=theirs, by_someone_else=True)
        # After a force-push, merging would bring back the commits that they removed.
        if "moved" not in node.next or not mirror.is_ancestor(run.parents[0], theirs):
            return self.step(merged(), "conflict")
        try:
            tree = mirror.tree(mirror.merge(run.head, theirs, "Merge", run.pins.author))
        except MergeConflict as conflict:
            return self.step(merged(conflicts=conflict.paths), "conflict")
        parents, message = [theirs, *run.parents[1:]], self.claim.commit_message(run.title, run.summary)
        commit = mirror.commit(tree, parents, message, run.pins.author)
        base = mirror.merge_base(fetch(mirror, remote, f"refs/heads/{run.pins.base_branch}"), commit)
        moved = self.step(merged(base=base), "moved", parents=parents)
        return moved.model_copy(update={"commit": commit})

    def move_onto_base(self) -> Step:
        """Merges the base branch in, as a new commit to be verified again. A conflict fails those checks."""
        run, mirror = self.claim.run, self.claim.mirror
        tip = fetch(mirror, origin(self.claim.services, run.order), f"refs/heads/{run.pins.base_branch}")
        parents = [*(each for each in run.parents if not mirror.is_ancestor(each, tip)), tip]
        merged = merge_base_in(self.claim, self.ref, tip, parents, run.title, run.summary)
        return merged.model_copy(update={"outcome": "moved"})

    def step(self, result: StepResult, outcome: str = "delivered", parents: list[str] | None = None) -> Step:
        run = self.claim.run
        if isinstance(result, Delivered) and run.changed:
            changes = self.claim.mirror.changes(run.start, run.head)
            result = result.model_copy(update={"changes": changes})
        return self.claim.step(self.ref, outcome, result).model_copy(update={"parents": parents or []})

    @property
    def _provisional_commit(self) -> str | None:
        """The commit that the last delivery left on the branch, if later commits do not build on it."""
        steps, branch = self.claim.run.steps, self._branch
        pushes = [
            step for step in steps if isinstance(step.result, Delivered) and step.result.branch == branch
        ]
        return pushes[-1].commit if pushes and not pushes[-1].parents else None

    @property
    def _publisher(self) -> Publisher:
        return Publisher(self.claim, self.ref.address)

    @property
    def _branch(self) -> str:
        return self.claim.services.render.branch(self.claim.run)

    def _push(self, name: str, branch: str, expected: str) -> writes.WriteResult:
        run = self.claim.run
        push = writes.PushBranch(
            repository=run.order.github, commit=run.head, branch=branch, expected=expected
        )
        return self._upload(name, push)

    def _upload(self, name: str, write: writes.PushBranch | writes.SignCommit) -> writes.WriteResult:
        base = self.claim.run.pins.base_branch if self.handles_outdated_workflows else ""
        result = self._publisher.send(name, write.model_copy(update={"base": base}))
        if result.outdated_workflows:
            raise _OutdatedWorkflows
        return result
