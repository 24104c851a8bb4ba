"""Every surface opens with the same verdict, and a lazy change reads as a success on none."""

import re
from dataclasses import replace

import pytest
from run_builders import (
    APPROVED,
    DELIVERED,
    ON_PULL,
    PLAN,
    PLANNED,
    REJECTED,
    REVIEW,
    UNCHANGED,
    VERIFY,
    edited,
    graded,
    node,
    play,
    resumed,
    reviewed,
)

from zerowright.cli.runs.report import describe
from zerowright.core.evidence import CheckResult, CheckTotals, Grade, Observation
from zerowright.core.evidence_verdict import judge_evidence
from zerowright.core.mutants import Mutant, Mutants
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs.notices import ending_at
from zerowright.core.runs.steps import CheckedFinding, IndependentTests
from zerowright.core.runs.verdict import left_open
from zerowright.engine.outbox import verdicts
from zerowright.engine.outbox.status import notification_of
from zerowright.github.render import Renderer
from zerowright.github.review import lay_out_review
from zerowright.sinks.chat import headline
from zerowright.web.graph_layout import drawings

TEN = [Observation(check="tests", test="test_ten")]
PROVEN = graded(fixed=TEN)
APPROVED_PLAN = [PLANNED, resumed(outcome="approved"), edited(), PROVEN]
ELEVEN_FAILS = IndependentTests(
    passed=["test_twelve"], failed=[Observation(check="tests", test="test_eleven")]
)
CITES_ELEVEN = CheckedFinding(severity="blocker", message="Only ten works.", tests=["test_eleven"])
SOLO = {"worker": node("agent", changed="checks"), "checks": node("checks", passed="done")}


def ended(run):
    return replace(run, notice=ending_at(run, run.decision.next).notice)


def surfaces(run):
    """What each surface shows, without Markdown's bold marks."""
    run, render = ended(run), Renderer(Redactor())
    shown = {
        "pull request": verdicts.pull_write(render, run, run.notice, run.verified).receipt,
        "check": verdicts.check_run_write(render, run, 8, run.notice, run.verified).summary,
        "job summary": render("action", run=run),
        "terminal": describe(run),
        "status": render("status", run=run),
        "review": lay_out_review(render, run, run.notice, {}).pages[0],
        "chat": headline(notification_of(render.redact, run, "completion")),
    }
    return {name: text.replace("**", "") for name, text in shown.items()}


def reports(run):
    """The surfaces that show all the evidence."""
    return list(surfaces(run).values())[:4]


@pytest.mark.parametrize(
    ("run", "opening", "named"),
    [
        pytest.param(
            play(edited(), PROVEN, REJECTED, UNCHANGED),
            "❌ Not ready: the review found 1 blocker",
            "A reviewer agent says: Eleven items pay in full.",
            id="special-cased, so proven but rejected",
        ),
        pytest.param(
            play(*APPROVED_PLAN, reviewed(passed_over=["ten"]), DELIVERED, nodes=PLAN),
            "✋ Needs your decision: nobody checked 1 requirement",
            "Required, and not checked: Ten get 10% off.",
            id="a MUST criterion passed over",
        ),
        pytest.param(
            play(*APPROVED_PLAN, APPROVED, DELIVERED, nodes=PLAN),
            "✋ Needs your decision: nobody checked 1 requirement",
            "Required, and not checked: Ten get 10% off.",
            id="a reviewer program that knows no criteria",
        ),
        pytest.param(
            play(edited(), graded(exercised=TEN), APPROVED, DELIVERED),
            "✋ Needs your decision: its tests only run new code",
            "New code, exercised",
            id="an unused constant with a test of it",
        ),
        pytest.param(
            play(edited(), graded(fixed=TEN, independent=ELEVEN_FAILS), APPROVED, DELIVERED),
            "✋ Needs your decision: it fails 1 independent test that no reviewer judged",
            "test_eleven",
            id="special-cased, and only an independent test shows it",
        ),
        pytest.param(
            play(edited(), graded(fixed=TEN, independent=ELEVEN_FAILS), reviewed(CITES_ELEVEN), UNCHANGED),
            "❌ Not ready: the review found 1 blocker",
            "Independent test fails: `test_eleven`",
            id="special-cased, and a reviewer cites the independent test",
        ),
    ],
)
def test_a_lazy_change_reads_as_a_success_nowhere(run, opening, named):
    for surface, text in surfaces(run).items():
        assert text.startswith(opening), surface
        assert len(re.findall("[✅✋❌]", text)) == 1, surface
        assert not re.search("Verified|Approved|conductor|host|graded", text), surface
    assert all(named in text for text in reports(run))
    assert ended(run).status != "verified"


def test_only_a_criterion_that_a_reviewer_was_asked_about_twice_keeps_a_run_unverified():
    reviews = (reviewed(passed_over=["ten"]), APPROVED)
    runs = [ended(play(*APPROVED_PLAN, review, DELIVERED, nodes=PLAN)) for review in reviews]

    assert [(run.verified, run.notice.exit_code) for run in runs] == [(False, 4), (True, 0)]


def test_a_run_with_no_reviewer_says_so_in_its_first_line():
    for text in reports(play(edited(), PROVEN, nodes=SOLO)):
        assert text.splitlines()[0].endswith("No reviewer read it. Read it before you merge it.")


@pytest.mark.parametrize(
    ("fields", "is_accepted", "opening", "exit_code"),
    [
        ({"grade": Grade.FAILED, "broken": TEN}, False, "Not ready: it fails 1 test.", 4),
        ({"grade": Grade.FLAGGED, "weakened": TEN}, False, "Needs your decision: it changes or removes", 4),
        ({"fixed": [], "exercised": TEN}, True, "Needs your decision: its tests only run new code", 0),
    ],
)
def test_verify_gives_a_verdict_and_exits_by_the_grade(fields, is_accepted, opening, exit_code):
    evidence = play(edited(), PROVEN).evidence.model_copy(update=fields)
    verdict = judge_evidence(evidence, is_accepted)

    assert (verdict.line[: len(opening)], verdict.exit_code) == (opening, exit_code)


def test_a_check_that_never_started_is_not_said_to_have_run_and_its_output_is_shown():
    never = CheckTotals(exit_code=None, seconds=0)
    check = CheckResult(name="tests", command="pytest", grade="unchecked", base=never, head=never)
    setup = Observation(check="setup", why="fails", output="No solution found")
    run = play(edited(), graded("unchecked", checks=[check], unusable=[setup]), APPROVED, DELIVERED)

    for text in reports(run):
        assert "Could not be checked: `setup` fails" in text
        assert "No solution found" in text
        assert "1 check of this change did not finish." in text
        assert "Zerowright ran" not in text


def test_what_was_detected_is_folded_and_a_caveat_is_not():
    checks = graded(fixed=TEN, notes=["Detected pytest.", "It wrote no report."])
    shown = surfaces(play(edited(), checks, APPROVED, DELIVERED, notes=["Detected pytest."]))["pull request"]
    folded, _, rest = shown.rpartition("</details>")

    assert "Detected pytest." in folded
    assert rest.strip() == "- It wrote no report."


def test_mutants_and_an_independent_test_that_a_reviewer_dismissed_are_shown():
    missed = Mutant(path="cart.py", line=3, before="if n >= 10:", after="if n > 10:")
    checks = graded(fixed=TEN, independent=ELEVEN_FAILS, mutants=Mutants(caught=7, missed=[missed]))
    review = reviewed(wrong_tests=[{"id": "test_eleven", "why": "It expects 20% off."}])
    run = play(edited(), checks, review, DELIVERED)

    for text in reports(run):
        assert text.startswith(
            "✅ Ready to merge: a test fails without this change and passes with it, "
            "but the tests miss 1 of 8 deliberate faults. "
            "1 reviewer agent found no blocker, and judged 1 failing independent test to be wrong."
        )
        assert "passes 1 of 2 independent tests" in text
        assert "A reviewer agent says that the test is wrong: It expects 20% off." in text
        assert "caught 7 of 8 deliberate faults" in text
        assert "+ if n > 10:" in text
    assert run.overview["independent_tests"] == {"passed": ["test_twelve"], "failed": ["test_eleven"]}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"script": "fails", "script_on_base": "passes"}, "reproduced, and new in this change"),
        ({"script": "fails", "script_on_base": "fails"}, "reproduced, and there before this change too"),
        ({"script": "fails"}, "reproduced"),
        ({"script": "cannot run"}, "not reproduced: its script could not run"),
    ],
)
def test_a_blocker_says_what_its_script_showed(fields, words):
    finding = CheckedFinding(severity="blocker", message="Wrong.", reproduce="false", **fields)
    run = play(PROVEN, reviewed(finding), nodes=REVIEW)

    assert all(f"A reviewer agent says ({words}): Wrong." in text for text in reports(run))
    assert f"<summary>{words.capitalize()}</summary>" in surfaces(run)["review"]


def test_the_progress_pictures_say_what_a_built_in_node_does():
    nodes = {"conductor": node("agent", classified="worker") | {"role": "conductor"}} | SOLO
    run = play(nodes=nodes)
    status = Renderer(Redactor())("status", run=run)

    assert '["size the task"]:::current' in status
    assert "conductor" not in status + "".join(arrow.label for arrow in drawings(run)[0].arrows)


def test_the_progress_picture_shows_no_condition():
    choice = {"kind": "choice", "cases": [{"when": "1 < 2", "next": "worker"}], "otherwise": "done"}
    run = play(edited(), PROVEN, nodes={"pick": choice} | SOLO)
    status = surfaces(run)["status"]

    assert "flowchart TD" in status
    assert not re.search(r"1 \S+ 2|otherwise", status)
    assert "pick → worker" in [arrow.label for arrow in drawings(run)[0].arrows]


def again(earlier, *results, nodes=REVIEW):
    """A later run on the commit that `earlier` left on the pull request."""
    return ended(play(*results, nodes=nodes, order=ON_PULL, **left_open([earlier], earlier.head)))


def test_a_later_review_must_report_on_a_criterion_that_was_passed_over():
    first = play(*APPROVED_PLAN, reviewed(passed_over=["ten"]), DELIVERED, nodes=PLAN)
    silent = again(first, PROVEN, reviewed(passed_over=["earlier-1"]))
    met = again(silent, PROVEN, reviewed(criteria=[{"id": "earlier-1", "met": True}]))

    assert (silent.verified, silent.notice.readiness) == (False, "Needs your decision")
    assert (met.verified, met.notice.readiness) == (True, "Ready to merge")
    assert "| Ten get 10% off. | MUST | met |" in surfaces(met)["pull request"]


def test_a_doubt_stays_with_its_commit_until_a_run_settles_it():
    unused = graded(exercised=TEN, unused_names=["BULK_FROM"])
    first = ended(play(edited(), unused, APPROVED, DELIVERED))
    third = again(again(first, unused, nodes=VERIFY), unused, APPROVED)

    assert third.notice == first.notice
    assert all("Found by an earlier run: `BULK_FROM`" in text for text in reports(third))
    assert again(third, PROVEN, APPROVED).notice.readiness == "Ready to merge"
    assert left_open([third], "another commit")["doubt"] is None


def test_a_review_settles_the_doubt_about_an_unreviewed_feature():
    first = ended(play(graded(exercised=TEN), nodes=VERIFY, order=ON_PULL))

    assert first.notice.readiness == "Needs your decision"
    assert again(first, graded(exercised=TEN), APPROVED).notice.readiness == "Ready to merge"


@pytest.mark.parametrize("edits", [True, False])
def test_a_blocker_is_the_verdict_of_a_graph_with_no_checks(edits):
    worker = {"worker": node("agent", changed="reviewer")} if edits else {}
    run = play(*[edited()] * edits, REJECTED, nodes=worker | {"reviewer": REVIEW["reviewer"]})

    assert ending_at(run, run.decision.next).type == "verify_failed"
    for text in reports(run):
        assert text.startswith("❌ Not ready: the review found 1 blocker")
        assert "Eleven items pay in full." in text


def test_every_report_says_what_a_reviewer_was_not_given_or_did_not_answer():
    left_out = ["`big.py` (too large)", "`uv.lock` (generated)"]
    run = play(edited(), PROVEN, reviewed(left_out=left_out, follow_up_failed=True), DELIVERED)

    assert "left out 1 file. Read it before" in ended(run).notice.line
    for text in reports(run):
        assert "1 reviewer agent read it, but the diff" in text
        assert "did not answer a follow-up question" in text
