"""Names that are not UTF-8, half an emoji, and files that a commit cannot hold."""

import os
from dataclasses import replace

import pytest
from running_bot import status_comment

from zerowright.demo import shop
from zerowright.demo.model import approve, change, minor
from zerowright.demo.shop import correct, objection, too_narrow

HALF = "\ud83d"
LATIN = os.fsdecode(b"caf\xe9")
HUGE = "truncate -s 101M dump.bin"
NAMED = "Left out of the commit, because GitHub refuses files over 100 MB: `dump.bin`."


@pytest.mark.slow
def test_a_pull_request_holds_odd_names_and_names_what_any_round_left_out(repo, model, bot):
    commands = [HUGE, "printf 'import cart\\n' >\"$(printf 'test_caf\\351.py')\""]
    first = change(too_narrow.files, summary=f"Half {HALF}", commands=commands)
    second = change(correct.files, summary=f"Fixed {HALF}", title=f"Fix {HALF}")
    model.script(worker=[first, second], reviewer=[objection, minor(f"Odd {HALF}", path="cart.py", line=3)])
    issue = repo.open_issue(f"{shop.TITLE} {HALF}", f"Cut {HALF}").label("zero")
    bot.wait_until_idle()

    pull = repo.only_pull()
    assert bot.run.verified
    assert f"test_{LATIN}.py" in [each.path for each in bot.run.delivery.changes]
    assert '"test_caf\\351.py"' in repo.git("ls-tree", "--name-only", pull.head)
    assert (pull.title, "Fixed \ufffd" in pull.body) == ("Fix \ufffd", True)
    assert "Cut \ufffd" in model.prompts("worker")[0]
    for text in (
        pull.body,
        status_comment(issue),
        *model.prompts("review_repair"),
        *model.prompts("reviewer"),
    ):
        assert NAMED in text


def test_a_local_run_works_in_an_odd_checkout_and_names_what_it_left_out(terminal, model, monkeypatch):
    terminal.commit({f"{LATIN}.txt": "On base.", f"{LATIN}/AGENTS.md": "Be brief."})
    terminal.git("branch", "zero")
    terminal.folder = terminal.folder.rename(terminal.folder.with_name(LATIN))
    monkeypatch.chdir(terminal.folder)
    model.script(worker=[replace(correct, commands=[HUGE, "echo more >>caf*.txt"])], reviewer=[approve])
    done = terminal("run", shop.TITLE)

    assert (done.code, NAMED in done.out, "caf\ufffd.txt" in done.out) == (0, True, True), done
    (run,) = terminal("list", "--json").json
    assert run["left_out"] == [{"path": "dump.bin", "reason": "oversize"}]
    assert terminal.git("show", f"{run['branch']}:{LATIN}.txt") == "On base.more"
