"""The slash-commands. To add one, add an entry to `COMMANDS`: dispatch, suggestions and help all read it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.events import PullRequest, User
from zerowright.core.intents import Approve, Intent, Reply, ReportStatus, Resume, Ship, Start, Stop
from zerowright.core.order import Order, Proposal
from zerowright.core.routing import Facts
from zerowright.core.rules import MAX_RULE, RULES_PATH
from zerowright.core.task import Task, visible_text
from zerowright_handlers import parsing, tasks
from zerowright_handlers.parsing import CommandSource, SlashCommand, Typo, may_hold_command
from zerowright_handlers.permissions import may_give_orders, refusal_if_head_moved

MAX_OUTSIDER_CHARACTERS = 2_000


@dataclass(frozen=True)
class CommandSpec:
    """One command: its row in `/zero help`, and what it does."""

    arguments: str
    description: str
    to_intent: Callable[[CommandSource, str, Facts], Intent]
    """Called with where the command was given, the text after its verb, and the facts."""
    needs_pull: bool = False


def parse(body: str | None) -> SlashCommand | Typo | None:
    return parsing.parse(body, COMMANDS)


def parse_from(sender: User, body: str | None, facts: Facts) -> SlashCommand | Typo | None:
    """As `parse`, but reads only the start of an outsider's text, since crafted Markdown is slow to parse."""
    if body and len(body) > MAX_OUTSIDER_CHARACTERS and may_hold_command(body):
        return parse(body if may_give_orders(sender, facts) else body[:MAX_OUTSIDER_CHARACTERS])
    return parse(body)


def run_command(source: CommandSource, command: SlashCommand | Typo | None, facts: Facts) -> Iterator[Intent]:
    """Checks the sender's permission, and yields the command's intent or a reply that says why not."""
    sender = source.event.sender
    if command is None:
        return
    if not may_give_orders(sender, facts):
        if not sender.is_bot:
            # A fixed key, so that a thread gets this reply once, whoever asks and however often.
            once = replace(source, key="refusal")
            yield _decline(once, "Only people with write permission can give commands.")
    elif isinstance(command, Typo):
        hint = (
            f"Did you mean `/zero {command.suggestion}`?"
            if command.suggestion
            else "`/zero help` lists them."
        )
        yield _decline(source, f"That is not a command. {hint}")
    elif COMMANDS[command.verb].needs_pull and source.issue:
        yield _decline(source, f"`/zero {command.verb}` works on a pull request.")
    else:
        yield COMMANDS[command.verb].to_intent(source, command.text, facts)


def _decline(source: CommandSource, why: str) -> Reply:
    """A reply without the reaction that marks a command as accepted."""
    thread = source.thread.model_copy(update={"subject": None})
    return Reply(*replace(source, thread=thread).origin, why)


def _decline_closed(source: CommandSource, pull: PullRequest) -> Reply:
    if pull.merged:
        return _decline(source, "This pull request is merged. For further changes, label an issue `zero`.")
    return _decline(source, "This pull request is closed. Reopen it first.")


def _resume(source: CommandSource, hint: str, facts: Facts) -> Intent:
    if not source.issue and (pull := facts.pull(source.thread.number)).state != "open":
        return _decline_closed(source, pull)
    return Resume(*source.origin, hint)


def _review(source: CommandSource, text: str, facts: Facts) -> Intent:
    if deep := re.match(r"deep(?![^\s,.:])[\s,.:]*", text, re.IGNORECASE):
        return _start("review-deep", source, text[deep.end() :], facts)
    return _start("review", source, text, facts)


def _ask(source: CommandSource, text: str, facts: Facts) -> Intent:
    if not text:
        return _decline(source, "Ask what? Write `/zero ask your question`.")
    return _start("ask", source, text, facts)


def _start(graph: str | None, source: CommandSource, text: str, facts: Facts) -> Intent:
    """Starts a run of `graph`. If that is None, a `zero:NAME` label picks the graph, or else the policy."""
    trigger, repository, thread, by = source.origin
    if source.issue:
        task, target = tasks.issue_task(source.issue, facts, approved_at=source.written_at), None
        labelled = source.issue
    else:
        pull = facts.pull(thread.number)
        if pull.state != "open":
            return _decline_closed(source, pull)
        if pull.is_fork and (refusal := refusal_if_head_moved(source, pull, facts)):
            return _decline(source, refusal)
        task = tasks.pull_task(pull, facts, to_answer=graph in (None, "plan"), commands=source.on_lines)
        target = pull.target(facts.login)
        labelled = pull
        if graph is None and not text and not source.on_lines:
            text = tasks.ADDRESS_REVIEWS
    order = Order(
        task=task.model_copy(update={"instruction": text}),
        by=by,
        credit=source.event.sender.identity,
        repository=repository,
        thread=thread,
        pull=target,
        graph=graph or tasks.labelled_graph(labelled),
        choices=tasks.labelled_options(labelled),
        is_fix=graph is None and target is not None,
        on_open_issue=target is None and labelled.state == "open",
    )
    return Start(trigger, order)


def _init(source: CommandSource, hint: str, _facts: Facts) -> Intent:
    return _propose("init", source, Task(title=f"Write {POLICY_PATH}", instruction=visible_text(hint)))


def _remember(source: CommandSource, text: str, _facts: Facts) -> Intent:
    if not (rule := visible_text(text)):
        return _decline(source, "Remember what? Write `/zero remember the rule`.")
    if len(rule) > MAX_RULE:
        advice = f"Shorten it, or edit `{RULES_PATH}` yourself."
        return _decline(
            source, f"A rule may have {MAX_RULE:,} characters, and this has {len(rule):,}. {advice}"
        )
    return _propose("remember", source, Task(title=f"Add a rule to {RULES_PATH}", instruction=rule))


def _propose(proposal: Proposal, source: CommandSource, task: Task) -> Intent:
    """Starts a run on the default branch, even when the command was given on a pull request."""
    trigger, repository, thread, by = source.origin
    credit = source.event.sender.identity
    order = Order(task=task, by=by, credit=credit, repository=repository, thread=thread, proposal=proposal)
    return Start(trigger, order)


def _approve(source: CommandSource, _text: str, facts: Facts) -> Intent:
    if source.issue:
        return Approve(*source.origin, commit=None)
    return _for_head(Approve, source, facts)


def _for_head(intent: type[Approve | Ship], source: CommandSource, facts: Facts) -> Intent:
    """The intent for the pull request's head commit, unless that changed after the command was written."""
    pull = facts.pull(source.thread.number)
    refusal = refusal_if_head_moved(source, pull, facts)
    return _decline(source, refusal) if refusal else intent(*source.origin, commit=pull.head.sha)


def _update(source: CommandSource, _text: str, facts: Facts) -> Intent:
    if facts.pull(source.thread.number).is_fork:
        return _decline(source, "Zerowright cannot push to a fork, so its author must merge the base in.")
    return _start("update", source, "", facts)


def _help(source: CommandSource, _text: str, _facts: Facts) -> Intent:
    usages = {f"/zero {verb} {spec.arguments}".strip(): spec for verb, spec in COMMANDS.items()}
    rows = [f"| `{usage}` | {spec.description} |" for usage, spec in usages.items()]
    return Reply(*source.origin, "\n".join(["| Command | Does |", "|---|---|", *rows]))


COMMANDS = {
    "fix": CommandSpec(
        "[text]",
        "On an issue, starts work on it, as the label `zero` does. On a pull request, makes the change "
        "that the text asks for; with no text, addresses open findings and review threads",
        partial(_start, None),
    ),
    "review": CommandSpec(
        "[deep] [focus]",
        "Runs the checks and reviews this pull request; `deep` uses several specialist reviewers",
        _review,
        needs_pull=True,
    ),
    "verify": CommandSpec(
        "",
        "Runs the checks on this pull request, and uses no model",
        partial(_start, "verify"),
        needs_pull=True,
    ),
    "ask": CommandSpec("text", "Answers a question about the code, and changes nothing", _ask),
    "plan": CommandSpec("[text]", "Posts a plan, and waits for approval", partial(_start, "plan")),
    "approve": CommandSpec(
        "",
        "Approves a plan, or accepts this commit's `flagged` or `unchecked` grade",
        _approve,
    ),
    "update": CommandSpec(
        "", "Merges the base in, resolves conflicts, and verifies again", _update, needs_pull=True
    ),
    "ship": CommandSpec(
        "",
        "Merges this pull request once it is verified and CI is green, and tries to repair failing CI",
        lambda source, _, facts: _for_head(Ship, source, facts),
        needs_pull=True,
    ),
    "stop": CommandSpec(
        "", "Stops the runs here at once, and cancels `/zero ship`", lambda source, *_: Stop(*source.origin)
    ),
    "resume": CommandSpec(
        "[hint]",
        "Continues a stopped or paused run; the hint answers the agent's question, or guides its next round",
        _resume,
    ),
    "init": CommandSpec(
        "[hint]", f"Opens a pull request with a `{POLICY_PATH}` whose commands it has run", _init
    ),
    "remember": CommandSpec("text", f"Opens a pull request that adds the rule to `{RULES_PATH}`", _remember),
    "status": CommandSpec(
        "", "Shows the state of the runs here", lambda source, *_: ReportStatus(*source.origin)
    ),
    "help": CommandSpec("", "Shows this table", _help),
}
