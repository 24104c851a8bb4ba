from dataclasses import replace

import pytest
from run_builders import (
    ACCEPTED,
    APPROVED,
    BLOCKED,
    BUILD,
    DELIVERED,
    LOCAL,
    MOVED,
    ON_PULL,
    PLAN,
    PLANNED,
    REJECTED,
    REVIEW,
    UNCHANGED,
    VERIFY,
    edited,
    fault,
    finding,
    gave,
    graded,
    new_run,
    node,
    play,
)

from zerowright.core.errors import ConfigError
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.notices import ending_at, error_ending, progress_notice
from zerowright.core.runs.steps import Answered, Merged

ASK = {"worker": node("agent", {"read_only": True}, answered="done")}
MERGE = {"merge": node("merge", current="done", clean="done", conflicted="done")}
ANSWERED = gave("answered", Answered(summary="Because."))
CONFLICT = gave("conflict", Merged(theirs="theirs", by_someone_else=True, conflicts=["cart.py"]))
BAD_CHOICE = {"if": {"kind": "choice", "cases": [{"when": "1", "next": "done"}], "otherwise": "done"}}
PASSED = [edited(), graded(), APPROVED]


def after_edit(target, **more):
    return {"worker": node("agent", changed=target, unchanged="done"), **more}


def ending(run):
    return ending_at(run, run.decision.next)


# By the run's state, the type of notification and the exit code; then by headline.
ENDINGS = {
    ("done", "completion", 0): {
        "Verified: graded proven, and approved by 1 reviewer.": play(*PASSED, DELIVERED),
        "Verified: graded checked.": play(graded("checked"), nodes=VERIFY),
        "Verified: graded flagged, accepted by maintainer.": play(graded("flagged"), ACCEPTED, nodes=VERIFY),
        "Answered.": play(ANSWERED, nodes=ASK),
        "The branch holds its base already.": play(gave("current", Merged(theirs="tip")), nodes=MERGE),
    },
    ("done", "completion", 4): {
        "No change was made.": play(UNCHANGED),
        "Not verified: this graph runs no checks.": play(edited(), nodes=after_edit("done")),
    },
    ("done", "awaiting_input", 4): {
        "Not verified: graded unchecked. The checks gave no usable result for this change.": play(
            edited(), graded("unchecked"), APPROVED, DELIVERED
        ),
    },
    ("done", "verify_failed", 4): {
        "Verification failed: the checks fail.": play(graded("failed"), nodes=VERIFY),
        "Verification failed: 1 blocker from review.": play(graded(), REJECTED, nodes=REVIEW),
        "Verification failed: a blocker from an earlier review stands.": play(
            graded(), nodes=VERIFY, earlier_findings=EarlierFindings(open=[finding()])
        ),
        "Verification failed: a reviewer has not judged the last edit.": play(
            graded(), nodes=VERIFY, earlier_findings=EarlierFindings(review_owed=True)
        ),
    },
    ("failed", "verify_failed", 4): {
        "Verification failed after 2 rounds: the checks fail.": play(
            edited(), graded("failed"), edited("second"), graded("failed")
        ),
        "Verification failed after 1 round: the change may not be pushed.": play(
            edited(), graded(protected=".github/zero.yml"), rounds=1
        ),
        "Verification failed after 2 rounds: 1 blocker from review, "
        "and the last repair brought nothing new.": (play(edited(), graded(), REJECTED, UNCHANGED)),
        "Verification failed after 1 round: the branch kept moving.": play(
            *PASSED, MOVED, graded(), APPROVED
        ),
        "Verification failed after 1 round: the graph ended it.": play(
            edited(), nodes=after_edit("unverified")
        ),
    },
    ("waiting", "awaiting_input", 4): {
        "Blocked: the worker has a question.": play(BLOCKED),
        "A plan waits for approval.": play(PLANNED, nodes=PLAN),
        "Waiting for approval.": play(edited(), nodes=after_edit("wait", wait=node("wait", approved="done"))),
    },
    ("waiting", "awaiting_input", 3): {
        "Paused: worker ran out of time.": play(fault("timeout")),
        "Paused: reviewer reached a limit.": play(edited(), graded(), fault("limit")),
    },
    ("failed", "error", 3): {
        "Not verified: worker failed.": play(fault("crash")),
        "Not verified: worker could not use its model.": play(fault("provider")),
        "Not verified: worker was refused by its model.": play(fault("refusal")),
        "Not verified: worker gave no valid answer, even after two corrections.": play(fault("malformed")),
    },
    ("failed", "error", 4): {
        "Not pushed: the branch moved to theirs, and this change no longer fits.": play(*PASSED, CONFLICT),
    },
    ("failed", "error", 2): {"The graph cannot go on.": play(nodes=BAD_CHOICE)},
}
CASES = [
    pytest.param(run, (*kind, headline), id=headline)
    for kind, runs in ENDINGS.items()
    for headline, run in runs.items()
]


@pytest.mark.parametrize(("run", "expected"), CASES)
def test_each_ending_says_why(run, expected):
    end = ending(run)

    assert (run.state, end.type, end.notice.exit_code, end.notice.headline) == expected
    assert run.verified == end.notice.headline.startswith("Verified")


@pytest.mark.parametrize(
    ("run", "detail", "advice"),
    [
        (play(BLOCKED), "Which one?", "`/zero resume your answer`"),
        (play(BLOCKED, order=LOCAL), "Which one?", "`zerowright resume abc123 your answer`"),
        (play(UNCHANGED), "Nothing to do.", "`/zero resume what to change`"),
        (play(PLANNED, nodes=PLAN), "Use >=.\n\nCriteria:\n\n- MUST: Ten get 10% off.", "`/zero approve`"),
        (play(fault("crash")), "The details.", "`/zero resume` runs this step again"),
        (play(*PASSED, CONFLICT), "- `cart.py` conflicts", "`/zero fix`"),
        (play(edited(), graded(), REJECTED, UNCHANGED), "Nothing to do.", "`/zero resume a hint`"),
        (play(graded("flagged"), nodes=VERIFY), "", "`/zero approve` on the pull request"),
        (play(graded("failed"), nodes=VERIFY, order=ON_PULL), "", "`/zero fix` works on it"),
        (
            play(nodes=BAD_CHOICE),
            "Graph `test`, node `if`: `1` must give a bool, and gave 1.",
            "Fix the graph",
        ),
    ],
)
def test_an_ending_gives_the_details_and_what_to_do_next(run, detail, advice):
    notice = ending(run).notice

    assert notice.detail == detail
    assert advice in notice.advice


def test_an_answer_is_the_endings_detail():
    assert ending(play(ANSWERED, nodes=ASK)).notice.detail == "Because."


def test_a_local_run_is_not_told_to_approve_on_a_pull_request():
    assert ending(play(graded("flagged"), nodes=VERIFY, order=LOCAL)).notice.advice == "Read the receipt."


@pytest.mark.parametrize(("run", "verb"), [(new_run(), "go on"), (replace(new_run(), pinned=None), "start")])
def test_an_error_ends_the_run_with_its_message_and_exit_code(run, verb):
    end = error_ending(run, ConfigError("Set a key."))

    assert (end.type, end.notice.headline) == ("error", f"The run could not {verb}.")
    assert (end.notice.detail, end.notice.exit_code) == ("Set a key.", 2)


TWO_REVIEWERS = BUILD | {
    "reviewer": node("parallel", {"branches": ["a", "b"]}),
    "a": node("reviewer"),
    "b": node("reviewer"),
}
PROGRESS = {
    "planner is planning.": play(nodes=PLAN),
    "worker is reading the code.": play(nodes=ASK),
    "Merging the base in.": play(nodes=MERGE),
    "Running the checks.": play(nodes=VERIFY),
    "Round 1: worker is working.": play(),
    "Round 1: running the checks.": play(edited()),
    "Round 1: a and b are reviewing.": play(edited(), graded(), nodes=TWO_REVIEWERS),
    "Round 2: repair is working on what the review rejected.": play(edited(), graded(), REJECTED),
    "Round 2: repair is working on what the checks found.": play(edited(), graded(protected="a")),
    "Publishing the result.": play(*PASSED),
}


@pytest.mark.parametrize("headline", PROGRESS)
def test_a_running_run_says_what_it_is_doing(headline):
    run = PROGRESS[headline]

    assert progress_notice(run, run.decision.next).headline == headline
