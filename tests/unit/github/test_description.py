"""The body of Zerowright's own pull request."""

import pytest

from zerowright.core.notification import mark_of
from zerowright.github.description import first_body, summary_section, updated_body
from zerowright.github.pull_template import filled_template, open_headings, template_path

TEMPLATE = """<!-- Thanks! -->
## Type of change
- [X] Bug fix
## Description
<!-- What and why. -->
Fixes #(issue number)

**How was this tested?**

## Legal
1. [x] I signed the CLA
"""


def receipt(verdict, entry, commit):
    return (
        f"{mark_of(verdict)} **{verdict}: so.**\n\n{summary_section(entry, commit)}\n\nEvidence for {commit}"
    )


@pytest.mark.parametrize(
    "description", ["Closes #7", filled_template(TEMPLATE, 7)], ids=["plain", "template"]
)
def test_each_push_adds_to_the_account_once_and_a_persons_text_survives(description):
    body = first_body(receipt("Not ready", "First, with criteria", "aaa"), description)
    edited = f"Above\n\n{body.replace('with criteria', 'with criteria. Within')}\nBelow".replace("\n", "\r\n")
    second = receipt("Ready to merge", "Second", "bbb")
    body = updated_body(edited, second)

    kept = ("Above", "First, with criteria", "Within", "Second", "Below", "Evidence for bbb", "#7")
    assert [body.count(words) for words in kept] == [1] * len(kept)
    assert not any(words in body for words in ("Not ready", "Evidence for aaa"))
    assert updated_body(body, second) == body
    assert "Second" in updated_body(body, receipt("Ready to merge", "", "ccc"))


def test_the_template_is_filled_in_and_no_box_is_ticked():
    body = first_body(receipt("Ready to merge", "The account", "aaa"), filled_template(TEMPLATE, 7))

    in_order = [
        "[ ] Bug fix",
        "## Description",
        "The account",
        "Fixes #7\n",
        "tested?",
        "**Evidence**",
        "[ ] I",
    ]
    assert sorted(in_order, key=body.index) == in_order
    assert not any(words in body for words in ("Thanks", "Closes", "issue number"))


@pytest.mark.parametrize("blank", ["Closes #", "Closes #123", "Closes # <issue>", "Closes #XXXX"])
def test_a_templates_example_closes_no_other_issue(blank):
    assert (filled_template(blank, 7), filled_template(blank, None)) == ("Closes #7", "Closes no issue")


def test_the_template_is_found_where_github_looks():
    paths = ["docs/pull_request_template.md", "PULL_REQUEST_TEMPLATE", ".github/Pull_Request_Template.md"]
    assert [template_path(paths[:end]) for end in range(4)] == [None, *paths]


QUESTIONS = """## Breaking change
<!-- Or remove this section. -->
## What is the current behavior?
Say what goes wrong.

Changes proposed here:

*
*

**Which issue it fixes** *(as in `Fixes #123`)*:

## How was it tested?
## Lista de verificación
- [ ] Probé
"""


def test_the_worker_answers_only_the_headings_that_the_host_cannot():
    asked = ["Breaking change", "What is the current behavior?"]
    assert open_headings(QUESTIONS.replace("\n", "\r\n"))[:2] == asked
    answers = {"## what is the current behavior": "> It crashes.", "How was it tested?": "> All pass!"}
    body = first_body(receipt("Ready to merge", "The account", "aaa"), filled_template(QUESTIONS, 7, answers))

    assert "Say what goes wrong.\n\n> It crashes.\n\nChanges proposed here:\n\n<!--" in body
    assert (body.count("**Evidence**"), "All pass" in body, "\n*\n" in body) == (1, False, False)
    # GitHub closes no issue that is named in code.
    assert all(words in body for words in ("`Fixes #123`", "Closes #7", "An AI agent wrote"))


@pytest.mark.parametrize("note", ["⚠️ **Needs a DB migration first**", "❌ **Not ready: wait for Monday.**"])
def test_a_persons_line_that_looks_like_a_verdict_is_kept(note):
    old = first_body(receipt("Needs your decision", "First", "aaa"), "Closes #7")

    body = updated_body(f"{note}\n\n{old}", receipt("Ready to merge", "Second", "bbb"))

    assert body.startswith(f"{note}\n\n✅ **Ready to merge")
    assert "Needs your decision" not in body


def test_a_body_that_github_would_refuse_loses_the_evidence_and_nothing_else():
    long_receipt = receipt("Not ready", "The summary", "aaa") + "x" * 50_000
    body = first_body(long_receipt, "y" * 20_000)

    assert len(body) < 65_536
    assert all(words in body for words in ("Not ready", "The summary", "The check `zero`", "y" * 20_000))
