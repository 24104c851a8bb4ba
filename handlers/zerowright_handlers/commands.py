"""The slash-commands. Dispatch, suggestions and help all come from this one table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from zerowright.core.intents import Approve, Intent, Reply, ReportStatus, Resume, Ship, Start, Stop
from zerowright.core.order import Order
from zerowright.core.routing import Facts
from zerowright_handlers import parsing, tasks
from zerowright_handlers.gate import head_moved, may_order
from zerowright_handlers.parsing import CommandSource, SlashCommand, Typo


@dataclass(frozen=True)
class CommandSpec:
    arguments: str
    does: str
    act: Callable[[CommandSource, str, Facts], Intent]
    needs_pull: bool = False


def parse(body: str | None) -> SlashCommand | Typo | None:
    return parsing.parse(body, COMMANDS)


def run_command(source: CommandSource, said: SlashCommand | Typo | None, facts: Facts) -> Iterator[Intent]:
    sender = source.event.sender
    if said is None:
        return
    if not may_order(sender, facts):
        if not sender.is_bot:
            # Always the same trigger, so that a thread gets this once, whoever asks and how often.
            yield _decline(
                replace(source, name="refusal"), "Only people with write permission can give orders."
            )
    elif isinstance(said, Typo):
        hint = f"Did you mean `/zero {said.nearest}`?" if said.nearest else "`/zero help` lists them."
        yield _decline(source, f"That is not a command. {hint}")
    elif COMMANDS[said.verb].needs_pull and source.issue:
        yield _decline(source, f"`/zero {said.verb}` works on a pull request.")
    else:
        yield COMMANDS[said.verb].act(source, said.text, facts)


def _decline(source: CommandSource, why: str) -> Reply:
    """An answer without the reaction that marks a command as accepted."""
    return Reply(*replace(source, thread=source.thread.model_copy(update={"subject": None})).origin, why)


def _review(source: CommandSource, text: str, facts: Facts) -> Intent:
    deep = re.match(r"deep(?![^\s,.:])[\s,.:]*", text, re.IGNORECASE)
    return (
        _start("review-deep")(source, text[deep.end() :], facts)
        if deep
        else _start("review")(source, text, facts)
    )


def _ask(source: CommandSource, text: str, facts: Facts) -> Intent:
    return (
        _start("ask")(source, text, facts)
        if text
        else _decline(source, "Ask what? Write `/zero ask your question`.")
    )


def _start(graph: str | None) -> Callable[[CommandSource, str, Facts], Intent]:
    """With no `graph`, a `zero:NAME` label picks it, and else the policy."""

    def act(source: CommandSource, text: str, facts: Facts) -> Intent:
        trigger, repository, thread, by = source.origin
        if source.issue:
            task, target = tasks.issue_task(source.issue, facts, approved_at=source.at), None
            labelled = tasks.labelled_graph(source.issue)
        else:
            pull = facts.pull(thread.number)
            if pull.state != "open":
                return _decline(source, "This pull request is closed. Reopen it first.")
            if pull.is_fork and (refusal := head_moved(source, pull, facts)):
                return _decline(source, refusal)
            task, target = tasks.pull_task(pull, facts), pull.target(facts.login)
            labelled = tasks.labelled_graph(pull)
            if graph is None and not text and not source.context:
                text, task = tasks.ADDRESS_REVIEWS, tasks.with_open_threads(task, pull, facts)
        task = task.model_copy(update={"instruction": text, "context": [*task.context, *source.context]})
        return Start(
            trigger,
            Order(
                task=task,
                by=by,
                credit=source.event.sender.identity,
                repository=repository,
                thread=thread,
                pull=target,
                graph=graph or labelled,
            ),
        )

    return act


def _approve(source: CommandSource, _text: str, facts: Facts) -> Intent:
    if source.issue:
        return Approve(*source.origin, commit=None)
    return _for_the_head_they_saw(Approve, source, facts)


def _for_the_head_they_saw(intent: type[Approve | Ship], source: CommandSource, facts: Facts) -> Intent:
    pull = facts.pull(source.thread.number)
    refusal = head_moved(source, pull, facts)
    return _decline(source, refusal) if refusal else intent(*source.origin, commit=pull.head.sha)


def _update(source: CommandSource, _text: str, facts: Facts) -> Intent:
    if facts.pull(source.thread.number).is_fork:
        return _decline(source, "Zerowright cannot push to a fork, so its author must merge the base in.")
    return _start("update")(source, "", facts)


def _help(source: CommandSource, _text: str, _facts: Facts) -> Intent:
    rows = [
        f"| `{f'/zero {verb} {entry.arguments}'.strip()}` | {entry.does} |"
        for verb, entry in COMMANDS.items()
    ]
    return Reply(*source.origin, "\n".join(["| Command | Does |", "|---|---|", *rows]))


COMMANDS = {
    "fix": CommandSpec(
        "[text]",
        "On an issue, what the label does. On a pull request, changes its branch as told; "
        "with no text, addresses open findings and review threads",
        _start(None),
    ),
    "review": CommandSpec(
        "[deep] [focus]",
        "Evidence and reviewers on this pull request; `deep` uses several specialists",
        _review,
        needs_pull=True,
    ),
    "verify": CommandSpec("", "Evidence alone: no model, no spend", _start("verify"), needs_pull=True),
    "ask": CommandSpec("text", "Answers from the code, and changes nothing", _ask),
    "plan": CommandSpec("[text]", "Posts a plan, and waits for approval", _start("plan")),
    "approve": CommandSpec(
        "",
        "Accepts what waits for a person: a plan, or this commit's `flagged` or `unchecked` grade",
        _approve,
    ),
    "update": CommandSpec(
        "", "Merges the base in, resolves conflicts, and verifies again", _update, needs_pull=True
    ),
    "ship": CommandSpec(
        "",
        "Merges once verified and CI is green, repairing CI on the way",
        lambda source, _, facts: _for_the_head_they_saw(Ship, source, facts),
        needs_pull=True,
    ),
    "stop": CommandSpec("", "Stops at once", lambda source, *_: Stop(*source.origin)),
    "resume": CommandSpec(
        "[hint]",
        "Continues where it was; the hint answers a question or steers the next attempt",
        lambda source, hint, _: Resume(*source.origin, hint),
    ),
    "status": CommandSpec(
        "", "Says where the runs here stand", lambda source, *_: ReportStatus(*source.origin)
    ),
    "help": CommandSpec("", "Shows this table", _help),
}
