from dataclasses import replace

import pytest

from zerowright.demo import shop
from zerowright.demo.model import AgentScript, approve
from zerowright.demo.shop import correct


def test_a_run_commits_to_a_new_branch_and_does_not_touch_the_checkout(terminal, model):
    model.script(worker=[replace(correct, commands=["echo thinking aloud"])], reviewer=[approve])
    (terminal.folder / "cart.py").write_text("my uncommitted work")
    done = terminal("run", shop.TITLE, "--json")

    run = done.json
    assert (done.code, run["state"], run["verified"], run["grade"]) == (0, "done", True, "proven")
    assert terminal.git("rev-parse", run["branch"]) == run["commit"]
    assert terminal.git("show", f"{run['branch']}:cart.py") == correct.files["cart.py"].strip()
    assert terminal.git("branch", "--show-current") == "trunk"
    assert (terminal.folder / "cart.py").read_text() == "my uncommitted work"

    assert terminal("list", "--json").json == [run]
    assert terminal("status", run["id"][:5], "--json").json == run
    assert "verified" in terminal("list").out
    report = terminal("status", run["id"]).out.splitlines()
    assert report[0].startswith("✅ Ready to merge: ")
    assert report[-5:] == [
        f"Branch: {run['branch']}",
        "  cart.py      | +1 -1",
        "  test_cart.py | +8 -0",
        "  2 files changed, +9 -1",
        f"Next: git merge {run['branch']}",
    ]
    assert "thinking aloud\n[exit code 0]" in terminal("logs", run["id"]).out


@pytest.mark.slow
def test_a_resumed_run_replaces_its_unfinished_commit_with_one_in_the_repositorys_style(terminal, model):
    for number in range(3):
        terminal.git("commit", "--allow-empty", "-qm", f"docs: add page {number}")
    model.script(worker=[AgentScript(["Not JSON."] * 3, files=correct.files), correct])
    first = terminal("run", shop.TITLE, "--graph", "solo", "--json").json
    assert "nfinished" in terminal.git("log", "-1", "--format=%s", first["branch"])
    report = terminal("resume", first["id"]).out

    subject, _, *body = terminal.git("log", "--format=%B", f"trunk..{first['branch']}").splitlines()
    assert subject == "chore: give the bulk discount from 10 items on"
    assert " ".join(body) == correct.answer["summary"]
    assert max(map(len, body)) <= 72
    assert "No reviewer read it. Read it before you merge it." in report.splitlines()[0]


def test_a_resumed_worker_that_undoes_its_edits_leaves_no_unfinished_commit(terminal, model):
    undone = replace(correct, files={name: shop.FILES[name] for name in correct.files})
    model.script(worker=[AgentScript(["Not JSON."] * 3, files=correct.files), undone])
    first = terminal("run", shop.TITLE, "--graph", "solo", "--no-isolation", "--json").json

    assert "the agent changed nothing" in terminal("resume", first["id"]).out
    assert terminal.git("log", "--format=%s", f"trunk..{first['branch']}") == ""
    assert terminal.git("status", "--porcelain") == ""


def test_a_rejected_key_exits_with_the_code_for_provider_errors(terminal, model):
    model.script(worker=[AgentScript(status=401)])
    done = terminal("run", shop.TITLE)

    assert done.code == 3
    assert "SCRIPTED_MODEL_KEY" in done.out


def test_a_missing_tool_is_named_before_any_model_is_called(terminal, model):
    terminal.commit({".github/zero.yml": "checks: [{name: tests, run: no-such-runner --all}]"})
    done = terminal("run", shop.TITLE)

    assert done.code == 2
    assert "`no-such-runner`" in done.out
    assert done.out.splitlines()[-1].startswith("Next: zerowright resume ")
    assert "a hint" not in done.out
    assert model.conversations == []
