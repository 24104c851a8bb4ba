import os
import shlex
from dataclasses import replace

import pytest
from running_bot import status_comment

from zerowright.demo import shop
from zerowright.demo.model import approve, blocker, change, verdict
from zerowright.demo.shop import correct, too_narrow
from zerowright.ledger import tables

ELEVEN = "python3 -S -c 'from cart import total; assert total([10] * 11) == 99, \"lost the discount\"'"
TOKEN = "ghp_" + "a1B2" * 9


def label(repo, bot):
    issue = repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()
    return issue


@pytest.mark.slow
def test_a_findings_script_is_rerun_after_each_repair_and_the_reviewer_is_told(repo, model, bot):
    not_a_fix = change({"README.md": "Surely fixed.\n"})
    objection = blocker("Eleven items pay in full.", reproduce=ELEVEN)
    model.script(worker=[too_narrow, not_a_fix, correct], reviewer=[objection, objection, approve])
    label(repo, bot)

    assert "AssertionError: lost the discount" in model.prompts("review_repair")[0]
    assert ["Its script still fails" in prompt for prompt in model.prompts("reviewer")] == [
        False,
        True,
        False,
    ]
    assert "Its script passes on this commit" in repo.only_pull().reviews[0].body


@pytest.mark.slow
def test_a_finding_whose_script_passes_is_refuted_after_asking_the_reviewer_again(repo, model, bot):
    # The reviewer's own edit makes the script fail in its worktree, but not in the host's.
    edit = f"printf %s {shlex.quote(too_narrow.files['cart.py'])} >cart.py"
    mistaken = replace(blocker("Eleven items pay in full.", reproduce=ELEVEN), commands=[edit])
    model.script(worker=[correct], reviewer=[mistaken, blocker("Eleven items pay in full.")])
    label(repo, bot)

    assert "A second look" in model.prompts("reviewer")[1]
    assert "1 finding that turned out to be wrong" in repo.only_pull().reviews[0].body
    assert bot.run.verified


@pytest.mark.slow
def test_a_finding_still_blocks_if_its_second_script_fails_or_its_script_cannot_run(repo, model, bot):
    unrunnable = {"severity": "blocker", "message": "Unprovable.", "reproduce": "no-such-tool"}
    weak = {"severity": "blocker", "message": "Eleven items pay in full.", "reproduce": "true"}
    reviews = [verdict(unrunnable, weak), verdict(weak | {"reproduce": ELEVEN})]
    model.script(worker=[too_narrow, change({})], reviewer=reviews)
    label(repo, bot)

    body = repo.only_pull().reviews[0].body
    assert "2 blockers" in body
    assert "Not reproduced" in body
    assert "<summary>Reproduced" in body
    assert "AssertionError: lost the discount" in body


@pytest.mark.slow
def test_a_weakened_test_is_shown_to_the_reviewer_and_grades_the_change_flagged(repo, model, bot):
    weakened = {name: shop.FILES[name] for name in ("cart.py", "test_cart.py")}
    weakened["cart.py"] = weakened["cart.py"].replace("sum(prices)", "sum(prices) + 1")
    weakened["test_cart.py"] = weakened["test_cart.py"].replace("== 5", "== 6")
    model.script(worker=[change(weakened)], reviewer=[approve])
    label(repo, bot)

    pull = repo.only_pull()
    listed = "Existing test changed (1):\n- `test_cart::test_a_small_order_pays_in_full`"
    assert listed in model.prompts("reviewer")[0]
    assert pull.body.startswith("✋ **Needs your decision: it changes or removes 1 existing test")
    assert pull.check().output.summary.startswith(
        "✋ **Needs your decision: it changes or removes 1 existing test"
    )
    assert (pull.draft, pull.check().conclusion) == (True, "action_required")


@pytest.mark.slow
def test_an_unchecked_change_is_reviewed_without_repair_and_shows_what_to_configure(github, model, bot):
    repo = github.create_repository("notes", {"notes.txt": "teh end\n", ".github/zero.yml": "graph: simple"})
    model.script(worker=[change({"notes.txt": "the end\n"})], reviewer=[approve])
    label(repo, bot)

    pull = repo.only_pull()
    assert pull.body.startswith("✋ **Needs your decision: no tests were run.")
    assert "checks:" in pull.body
    assert (pull.draft, pull.check().conclusion) == (True, "action_required")


@pytest.mark.slow
def test_a_committed_credential_must_be_repaired_and_is_never_pushed(repo, model, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + "fixtures: [samples/]\n"}, branch="trunk")
    sample = "AKIA" + "Q7" * 8
    leaky = change({**correct.files, "deploy.sh": f"export T={TOKEN}\n", "samples/key": sample})
    model.script(worker=[leaky, change({"deploy.sh": "export T=$1\n"})], reviewer=[approve])
    label(repo, bot)

    assert "`deploy.sh` gains a credential" in model.prompts("review_repair")[0]
    assert repo.only_pull().file("samples/key") == sample
    assert TOKEN not in github.received_text()


def test_a_change_to_a_protected_path_is_stored_but_never_pushed(repo, model, bot):
    repo.commit({".github/zero.yml": shop.POLICY + "protected: ['infra/**']\n"}, branch="trunk")
    model.script(worker=[change({".github/workflows/ci.yml": "on: push\n", "Infra/a.tf": "x"}), change({})])
    issue = label(repo, bot)

    assert repo.branches == ["trunk"]
    for path in (".github/workflows/ci.yml", "Infra/a.tf"):
        assert f"- **May not be pushed:** `{path}` is protected" in status_comment(issue)
    assert bot.run.head[:12] in status_comment(issue)
    assert [row.run for row in bot.rows(tables.bundles)] == [bot.run.id]


@pytest.mark.slow
def test_a_check_that_the_builtin_agent_asks_for_is_run_by_the_host_and_cached(repo, model, bot):
    model.script(worker=[replace(correct, calls=[("run_check", {"name": "tests"})])], reviewer=[approve])
    label(repo, bot)

    assert "3 passed, 0 failed" in model.conversations[0].tool_results[-1]
    assert bot.run.evidence.checks[0].head.cached


@pytest.mark.slow
def test_the_prompt_and_the_pull_request_name_the_lfs_files_that_were_not_fetched(repo, model, bot):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "weights.bin": pointer}, branch="trunk")
    model.script(worker=[correct], reviewer=[approve])
    label(repo, bot)

    assert "weights.bin" in model.prompts("worker")[0]
    assert "weights.bin" in repo.only_pull().body


@pytest.mark.slow
@pytest.mark.skipif(os.cpu_count() == 1, reason="one core runs nothing side by side")
def test_a_long_check_runs_on_base_while_the_worker_writes(repo, model, bot, monkeypatch):
    monkeypatch.setattr("zerowright.evidence.collect._TRIAL_MINUTES", 1e-6)
    model.script(worker=[correct], reviewer=[approve])
    label(repo, bot)

    assert (bot.run.evidence.grade, bot.run.evidence.checks[0].base.cached) == ("proven", True)


@pytest.mark.slow
def test_a_fault_that_the_tests_miss_goes_to_the_reviewer_and_changes_no_grade(repo, model, bot):
    untested = change(correct.files | {"cart.py": correct.files["cart.py"] + "MAX_ITEMS = 100\n"})
    model.script(worker=[untested], reviewer=[approve])
    label(repo, bot)

    (prompt,) = model.prompts("reviewer")
    assert "The tests caught 1 of 2 deliberate faults" in prompt
    assert "- MAX_ITEMS = 100\n+ MAX_ITEMS = 101" in prompt
    assert (bot.run.evidence.grade, bot.run.verified) == ("proven", True)
