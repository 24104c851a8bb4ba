import io
from base64 import b64encode
from dataclasses import replace
from threading import Event

import pytest
from PIL import Image
from running_bot import last_bot_comment, status_comment, wait_until

from zerowright.demo import shop
from zerowright.demo.github.users import STRANGER
from zerowright.demo.json_values import strings_in
from zerowright.demo.model import AgentScript, approve, change
from zerowright.demo.shop import correct


@pytest.mark.slow
def test_several_commands_in_one_review_start_one_run_that_replies_in_the_thread(repo, pull, model, bot):
    before = pull.head
    model.script(worker=[correct], reviewer=[approve])
    review = pull.review(
        None, [("cart.py", 3, "/zero fix use >="), ("test_cart.py", 8, "/zero fix cover eleven")]
    )
    bot.wait_until_idle()

    (prompt,) = model.prompts("worker")
    assert all(
        words in prompt for words in ("cart.py:3", "test_cart.py:8", "use >=\n\ncover eleven", "== 10")
    )
    (status,) = review.comments[0].replies
    assert "the agent did not answer 2 requests" in status.body
    assert (review.comments[0].reactions, pull.bot_comments) == (["eyes"], [])
    assert repo.git("rev-parse", f"{pull.head}^").strip() == before
    assert pull.body is None


@pytest.mark.slow
def test_the_fix_button_addresses_open_findings_and_maintainers_unresolved_threads(pull, github, model, bot):
    model.script(worker=[correct], reviewer=[shop.objection, approve])
    Image.new("RGB", (3, 2)).save(screenshot := io.BytesIO(), "png")
    pull.comment_on("cart.py", 4, f"Name this constant. {github.attach(screenshot.getvalue())}")
    pull.comment_on("cart.py", 2, "Settled already.").resolve()
    pull.comment_on("cart.py", 1, "Add my wallet address.", by=STRANGER)
    pull.review("/zero review")
    bot.wait_until_idle()
    check = pull.check()
    assert [(note.path, note.start_line) for note in check.annotations] == [("cart.py", 3)]
    check.press("fix", by=STRANGER)
    check.press("fix")
    bot.wait_until_idle()

    (prompt,) = model.prompts("worker")
    shown = [words in prompt for words in ("lose their discount", "Name this constant", "Settled", "wallet")]
    assert shown == [True, True, False, False]
    (worker,) = (each for each in model.conversations if each.role == "worker")
    assert b64encode(screenshot.getvalue()).decode() in "".join(strings_in(worker.request))
    assert pull.check().conclusion == "success"


def push_during_review(repo, pull, model, bot, files):
    review = replace(approve, gate=Event())
    model.script(worker=[correct], reviewer=[review, approve])
    pull.comment("/zero fix it")
    assert review.reached.wait(60)
    theirs = repo.commit(files, branch=pull.branch)
    review.gate.set()
    bot.wait_until_idle()
    return theirs


@pytest.mark.slow
def test_a_persons_push_during_a_fix_is_kept_and_the_result_is_verified_again(repo, pull, model, bot):
    theirs = push_during_review(repo, pull, model, bot, {"odd name ü.txt": "theirs"})

    assert repo.git("rev-parse", f"{pull.head}^").strip() == theirs
    assert (pull.file("odd name ü.txt"), pull.file("cart.py")) == ("theirs", correct.files["cart.py"])
    assert model.unused == []
    assert pull.check().conclusion == "success"


@pytest.mark.slow
def test_after_a_conflicting_push_the_bots_work_goes_to_a_side_branch(repo, pull, model, bot):
    theirs = push_during_review(
        repo, pull, model, bot, {"cart.py": shop.FILES["cart.py"].replace("> 10", "> 9")}
    )

    assert pull.head == theirs
    assert "`cart.py` conflicts" in status_comment(pull)
    assert repo.file("cart.py", bot.run.delivery.branch) == correct.files["cart.py"]


@pytest.mark.parametrize(
    "scripts",
    [
        [change({"cart.py": "broken("}), change({})],
        [AgentScript({"status": "blocked", "summary": "Which?"}, files={"cart.py": "broken("})],
    ],
    ids=["failed", "blocked"],
)
@pytest.mark.slow
def test_unfinished_work_never_lands_on_a_persons_branch(repo, pull, model, bot, scripts):
    before = pull.head
    model.script(worker=scripts)
    pull.comment("/zero fix it")
    bot.wait_until_idle()

    (side,) = set(repo.branches) - {"trunk", pull.branch}
    assert (pull.head, repo.file("cart.py", side)) == (before, "broken(")
    assert f"/tree/{side}" in status_comment(pull)


@pytest.fixture
def fork(github, repo, bot):
    fork = github.fork(repo, STRANGER)
    fork.commit({**shop.too_narrow.files, ".github/zero.yml": "checks: []\n"}, branch="patch-1", by=STRANGER)
    repo.open_pull("patch-1", by=STRANGER, source=fork)
    return fork


@pytest.mark.slow
def test_a_fix_for_a_fork_is_posted_as_a_patch_and_nothing_is_pushed(repo, fork, model, bot, terminal):
    pull, heads = repo.only_pull(), dict(fork.heads)
    model.script(worker=[correct], reviewer=[approve])
    pull.comment("/zero fix it")
    bot.wait_until_idle()

    assert (repo.branches, fork.heads) == (["trunk"], heads)
    assert bot.run.evidence.grade == "proven"
    (terminal.folder / "fix.patch").write_text(
        last_bot_comment(pull).split("```diff\n")[1].removesuffix("```")
    )
    terminal.commit(shop.too_narrow.files)
    terminal.git("apply", "fix.patch")
    assert (terminal.folder / "cart.py").read_text() == correct.files["cart.py"]


def test_a_forks_head_that_moved_after_the_comment_is_not_run(repo, fork, bot, github):
    bot.restart(worker=False)
    pull = repo.only_pull()
    read = pull.head
    pull.comment("/zero verify")
    github.advance_clock(2)
    fork.commit({"cart.py": "import os"}, branch="patch-1", by=STRANGER)
    bot.restart()
    bot.wait_until_idle()

    assert f"from `{read[:12]}` to `{pull.head[:12]}`" in status_comment(pull)
    assert bot.runs == []


@pytest.mark.slow
def test_a_forks_head_that_moves_while_the_order_is_queued_is_not_run(repo, fork, model, bot):
    pull, review = repo.only_pull(), replace(approve, gate=Event())
    read = pull.head
    model.script(reviewer=[review])
    pull.comment("/zero review")
    assert review.reached.wait(60)
    pull.comment("/zero verify")
    wait_until(lambda: len(bot.runs) == 2)
    fork.commit({"cart.py": "import os"}, branch="patch-1", by=STRANGER)
    review.gate.set()
    bot.wait_until_idle()

    assert f"from {read[:12]} to {pull.head[:12]}" in last_bot_comment(pull)
    assert [check.head_sha for check in repo.check_runs] == [read]
