"""The slash-commands. Dispatch, suggestions and help all come from this one table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from zerowright.core.intents import Approve, Intent, Reply, Report, Resume, Ship, Start, Stop
from zerowright.core.order import Order
from zerowright.core.routing import Facts
from zerowright_handlers import parsing, tasks
from zerowright_handlers.gate import head_moved, may_order
from zerowright_handlers.parsing import Command, Typo
from zerowright_handlers.speech import Speech


@dataclass(frozen=True)
class Entry:
    arguments: str
    does: str
    act: Callable[[Speech, str, Facts], Intent]
    needs_pull: bool = False


def parse(body: str | None) -> Command | Typo | None:
    return parsing.parse(body, COMMANDS)


def obey(speech: Speech, said: Command | Typo | None, facts: Facts) -> Iterator[Intent]:
    sender = speech.event.sender
    if said is None:
        return
    if not may_order(sender, facts):
        if not sender.is_bot:
            # Always the same trigger, so that a thread gets this once, whoever asks and how often.
            yield _decline(
                replace(speech, name="refusal"), "Only people with write permission can give orders."
            )
    elif isinstance(said, Typo):
        hint = f"Did you mean `/zero {said.nearest}`?" if said.nearest else "`/zero help` lists them."
        yield _decline(speech, f"That is not a command. {hint}")
    elif COMMANDS[said.verb].needs_pull and speech.issue:
        yield _decline(speech, f"`/zero {said.verb}` works on a pull request.")
    else:
        yield COMMANDS[said.verb].act(speech, said.text, facts)


def _decline(speech: Speech, why: str) -> Reply:
    """An answer without the reaction that marks a command as accepted."""
    return Reply(*replace(speech, thread=speech.thread.model_copy(update={"subject": None})).origin, why)


def _review(speech: Speech, text: str, facts: Facts) -> Intent:
    deep = re.match(r"deep(?![^\s,.:])[\s,.:]*", text, re.IGNORECASE)
    return (
        _start("review-deep")(speech, text[deep.end() :], facts)
        if deep
        else _start("review")(speech, text, facts)
    )


def _ask(speech: Speech, text: str, facts: Facts) -> Intent:
    return (
        _start("ask")(speech, text, facts)
        if text
        else _decline(speech, "Ask what? Write `/zero ask your question`.")
    )


def _start(graph: str | None) -> Callable[[Speech, str, Facts], Intent]:
    """With no `graph`, a `zero:NAME` label picks it, and else the policy."""

    def act(speech: Speech, text: str, facts: Facts) -> Intent:
        trigger, repository, thread, by = speech.origin
        if speech.issue:
            task, target = tasks.issue_task(speech.issue, facts, approved_at=speech.at), None
            labelled = tasks.labelled_graph(speech.issue)
        else:
            pull = facts.pull(thread.number)
            if pull.state != "open":
                return _decline(speech, "This pull request is closed. Reopen it first.")
            if pull.is_fork and (refusal := head_moved(speech, pull, facts)):
                return _decline(speech, refusal)
            task, target = tasks.pull_task(pull, facts), pull.target(facts.login)
            labelled = tasks.labelled_graph(pull)
            if graph is None and not text and not speech.context:
                text, task = tasks.ADDRESS_REVIEWS, tasks.with_open_threads(task, pull, facts)
        task = task.model_copy(update={"instruction": text, "context": [*task.context, *speech.context]})
        return Start(
            trigger,
            Order(
                task=task,
                by=by,
                credit=speech.event.sender.identity,
                repository=repository,
                thread=thread,
                pull=target,
                graph=graph or labelled,
            ),
        )

    return act


def _approve(speech: Speech, _text: str, facts: Facts) -> Intent:
    if speech.issue:
        return Approve(*speech.origin, commit=None)
    return _for_the_head_they_saw(Approve, speech, facts)


def _for_the_head_they_saw(intent: type[Approve | Ship], speech: Speech, facts: Facts) -> Intent:
    pull = facts.pull(speech.thread.number)
    refusal = head_moved(speech, pull, facts)
    return _decline(speech, refusal) if refusal else intent(*speech.origin, commit=pull.head.sha)


def _update(speech: Speech, _text: str, facts: Facts) -> Intent:
    if facts.pull(speech.thread.number).is_fork:
        return _decline(speech, "Zerowright cannot push to a fork, so its author must merge the base in.")
    return _start("update")(speech, "", facts)


def _help(speech: Speech, _text: str, _facts: Facts) -> Intent:
    rows = [
        f"| `{f'/zero {verb} {entry.arguments}'.strip()}` | {entry.does} |"
        for verb, entry in COMMANDS.items()
    ]
    return Reply(*speech.origin, "\n".join(["| Command | Does |", "|---|---|", *rows]))


COMMANDS = {
    "fix": Entry(
        "[text]",
        "On an issue, what the label does. On a pull request, changes its branch as told; "
        "with no text, addresses open findings and review threads",
        _start(None),
    ),
    "review": Entry(
        "[deep] [focus]",
        "Evidence and reviewers on this pull request; `deep` uses several specialists",
        _review,
        needs_pull=True,
    ),
    "verify": Entry("", "Evidence alone: no model, no spend", _start("verify"), needs_pull=True),
    "ask": Entry("text", "Answers from the code, and changes nothing", _ask),
    "plan": Entry("[text]", "Posts a plan, and waits for approval", _start("plan")),
    "approve": Entry(
        "",
        "Accepts what waits for a person: a plan, or this commit's `flagged` or `unchecked` grade",
        _approve,
    ),
    "update": Entry(
        "", "Merges the base in, resolves conflicts, and verifies again", _update, needs_pull=True
    ),
    "ship": Entry(
        "",
        "Merges once verified and CI is green, repairing CI on the way",
        lambda speech, _, facts: _for_the_head_they_saw(Ship, speech, facts),
        needs_pull=True,
    ),
    "stop": Entry("", "Stops at once", lambda speech, *_: Stop(*speech.origin)),
    "resume": Entry(
        "[hint]",
        "Continues where it was; the hint answers a question or steers the next attempt",
        lambda speech, hint, _: Resume(*speech.origin, hint),
    ),
    "status": Entry("", "Says where the runs here stand", lambda speech, *_: Report(*speech.origin)),
    "help": Entry("", "Shows this table", _help),
}
