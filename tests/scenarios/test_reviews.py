from dataclasses import replace
from threading import Event
from unittest.mock import Mock

import pytest
from running_bot import last_bot_comment, status_comment

from zerowright.demo import shop
from zerowright.demo.github.users import STRANGER
from zerowright.demo.model import approve, blocker, verdict
from zerowright.demo.shop import correct
from zerowright.engine.runs.nodes import deliver


def finding(message, severity="minor", **fields):
    return {"severity": severity, "message": message, **fields}


def review(pull, bot, words="/zero review"):
    pull.comment(words)
    bot.wait_until_idle()
    return pull.reviews[-1]


@pytest.mark.slow
def test_a_review_puts_each_finding_where_github_accepts_it(repo, model, bot):
    issue = repo.open_issue(shop.TITLE, shop.BODY)
    odd = 'docs/a "b" ü.md'
    repo.commit(
        {**shop.too_narrow.files, odd: "text\n", "logo.png": b"\0\1", "uv.lock": "pins\n"}, branch="work"
    )
    pull = repo.open_pull("work", body=f"Fixes #{issue.number} and closes #999")
    secret = "ghp_" + "a1B2" * 9
    model.script(
        reviewer=[
            verdict(
                finding("Odd name.", path=odd, line=1, suggestion=f"token = '{secret}'"),
                finding("Eleven pay in full.", "blocker", path="cart.py", line=3, suggestion="    if True:"),
                finding("eleven pay in  full.", path="cart.py", line=3),
                finding("Far from the diff.", path="cart.py", line=108),
            )
        ]
    )
    posted = review(pull, bot, "/zero review mind the boundary")

    (prompt,) = model.prompts("reviewer")
    assert shop.BODY in prompt
    assert "mind the boundary" in prompt
    assert [(comment.path, "```suggestion" in comment.body) for comment in posted.comments] == [
        ("cart.py", True),
        (odd, False),
    ]
    assert "`cart.py:108`" in posted.body
    assert "`logo.png` (binary), `uv.lock` (generated)" in posted.body
    assert pull.check().conclusion == "failure"


@pytest.mark.slow
def test_no_finding_is_lost_to_a_422_or_a_length_limit(repo, model, bot, github, monkeypatch):
    monkeypatch.setattr(deliver, "run", deliveries := Mock(wraps=deliver.run))
    repo.commit({f"f{n}.txt": "line\n" * 67 for n in range(301)}, branch="huge")
    pull = repo.open_pull("huge")
    findings = [finding(f"Defect {n}. " + "word " * 1000, path=f"f{n}.txt", line=1) for n in range(30)]
    model.script(reviewer=[verdict(*findings)])
    github.fail_next("POST", "/reviews$", 422)
    posted = review(pull, bot)

    refused = next(write for write in github.writes if write.status == 422)
    assert len(refused.request["comments"]) == 15
    everything = posted.body + "".join(comment.body for comment in pull.bot_comments)
    assert [everything.count(f"Defect {n}. ") for n in range(30)] == [1] * 30
    assert "(too large)" in posted.body
    # Once for each review that is tried, once for all its further pages, and once for the check run.
    assert (len(pull.bot_comments) > 2, deliveries.call_count) == (True, 1 + 4)


@pytest.mark.slow
def test_a_second_review_reads_only_the_new_commits_and_repeats_no_finding(repo, pull, model, bot):
    fixed = finding("Eleven items pay in full.", "blocker", path="cart.py", line=3)
    overlooked = finding("This test asserts too little.", "blocker", path="test_cart.py", line=8)
    settled = finding("Use a constant for the rate.", "blocker", path="cart.py", line=4)
    model.script(reviewer=[verdict(fixed, overlooked, settled), verdict(settled)])
    first = review(pull, bot)
    first.comments[2].resolve()
    first.comments[1].resolve(by=STRANGER)
    repo.commit({"cart.py": correct.files["cart.py"]}, branch=pull.branch)
    second = review(pull, bot)

    prompt = model.prompts("reviewer")[1]
    assert "-    if len(prices) == 10:" in prompt
    assert "+def test_ten_items" not in prompt
    assert second.comments == []
    assert first.comments[0].resolved_by == bot.fakes.github.bot
    assert [each.message for each in bot.runs[1].findings] == [overlooked["message"]]
    assert pull.check().conclusion == "failure"


@pytest.mark.slow
def test_verify_never_clears_a_blocker_but_rerunning_the_review_can(pull, model, bot):
    model.script(reviewer=[blocker("Wrong.", path="cart.py", line=3)])
    review(pull, bot)
    rejection = pull.check()
    review(pull, bot, "/zero verify")
    assert pull.check().conclusion == "failure"
    assert "a blocker from an earlier review is still open" in last_bot_comment(pull)
    pull.check().rerequest()
    bot.wait_until_idle()
    assert [run.order.graph for run in bot.runs] == ["review", "verify", "verify"]

    criteria = [{"id": bot.runs[0].findings[0].key, "met": True}]
    model.script(reviewer=[replace(approve, answer=approve.answer | {"criteria": criteria})])
    rejection.press("rerun")
    bot.wait_until_idle()
    assert pull.check().conclusion == "success"
    assert {check.status for check in pull.repo.check_runs} == {"completed"}


@pytest.mark.slow
def test_the_policy_can_review_every_push_and_a_newer_push_stops_the_older_review(repo, model, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + "on_pull_request: Review\n"})
    fork = github.fork(repo, STRANGER)
    fork.commit({"a.txt": "a"}, branch="theirs", by=STRANGER)
    repo.open_pull("theirs", by=STRANGER, source=fork)
    slow = replace(approve, gate=Event())
    model.script(reviewer=[slow, approve])
    repo.commit(shop.too_narrow.files, branch="work")
    github.fail_next("GET", r"/pulls/2$", 404)
    pull = repo.open_pull("work")
    assert slow.reached.wait(60)
    repo.commit(correct.files, branch="work")
    bot.wait_until_idle()

    assert [run.state for run in bot.runs] == ["stopped", "done"]
    assert [check.head_sha for check in repo.check_runs] == [pull.head]
    assert "Ready to merge" in status_comment(pull)


def test_a_repository_with_a_submodule_neither_prompts_nor_hangs(repo, bot, terminal):
    terminal.git("checkout", "-qb", "work")
    terminal.commit({".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ../lib.git\n'})
    terminal.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    terminal.git("commit", "-qm", "Add a submodule")
    repo.git("fetch", "-q", str(terminal.folder), "work:work")
    pull = repo.open_pull("work")
    pull.comment("/zero verify")
    bot.wait_until_idle()

    assert "submodule" in status_comment(pull).lower()


@pytest.mark.slow
def test_a_review_admits_a_file_that_did_not_fit_and_outlasts_a_failed_follow_up(repo, pull, model, bot):
    repo.commit({"a_wide.txt": "word " * 61_000}, branch=pull.branch)
    first = blocker("Eleven pay in full.", path="cart.py", line=3, reproduce="true")
    model.script(reviewer=[first, replace(approve, status=401), approve])
    posted = review(pull, bot)

    assert "+def test_ten_items" in model.prompts("reviewer")[0]
    assert "`a_wide.txt` (too large)" in posted.body
    assert ["Eleven pay in full." in comment.body for comment in posted.comments] == [True]
    assert "did not answer a follow-up question" in status_comment(pull)

    repo.commit({"cart.py": correct.files["cart.py"]}, branch=pull.branch)
    assert "left out 1 file" in review(pull, bot).body.partition("Left out of the diff")[0]
