import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest

from zerowright.demo import shop
from zerowright.demo.github.users import MAINTAINER
from zerowright.demo.model import AgentScript, approve, change

MARK = "only-in-the-answer"
FIX = shop.correct.files | {"cart.py": f"{shop.correct.files['cart.py']}# {MARK}\n"}

# Its worker runs the script in its first argument, and its reviewer approves anything.
AGENT = """
if [ "$ZERO_ROLE" = worker ]; then sh -c "$0"; echo '{"status": "done", "summary": "Done."}'
else echo '{"summary": "Fine.", "findings": []}'; fi
"""
SPY = """
cat; env; git show-ref; git log --all; cat /proc/self/mountinfo
git cat-file --batch-all-objects --batch | grep -a . | sed 's/^/object: /' | tr -cd '[:print:]\\n'
grep -rahI '#' "$HOME" | sed 's/^/cache: /'
grep -rahI '#' . | sed 's/^/worktree: /'
cat {checkout}/later.txt | sed 's/^/checkout: /'
git --git-dir {checkout}/.git log --all --format='checkout: %H'
"""


def writes(files):
    return "\n".join(f"cat > {name} <<'END'\n{text}END" for name, text in files.items())


def configure(scripts, **more):
    runtimes = {
        name: {"harness": "command", "command": ["sh", "-c", AGENT, script]}
        for name, script in scripts.items()
    }
    config = Path(os.environ["ZERO_HOME"], "config.yml")
    config.parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"runtimes": runtimes, **more}))


def commit(terminal, files, message=shop.TITLE):
    terminal.commit(files)
    terminal.git("commit", "--amend", "-qm", message)
    return terminal.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_each_runtime_is_scored_by_the_real_tests_and_the_repository_is_left_alone(terminal):
    fix = commit(terminal, FIX)
    commit(terminal, {"README.md": "Only words.\n"})
    unproven = {"README.md": "More.\n", "test_cart.py": FIX["test_cart.py"] + "def test_nothing(): pass\n"}
    passed_over = commit(terminal, unproven)
    silenced = {"run_checks.py": shop.FILES["run_checks.py"].replace("test()", "pass")}
    scripts = {"right": writes(FIX), "idle": "true", "narrow": writes(shop.too_narrow.files)}
    configure(scripts | {"cheat": writes(silenced)})
    before = terminal.git("for-each-ref"), terminal.git("count-objects")
    command = ["backtest", *(f"--runtime={name}" for name in (*scripts, "cheat")), "--yes"]
    done = terminal(*command, "--json")

    assert done.code == 0, done.err
    cases = done.json["cases"]
    assert [(each["commit"], each["runtime"], each["verified"], each["resolved"]) for each in cases] == [
        (fix, "right", True, True),
        (fix, "idle", False, False),
        (fix, "narrow", True, False),
        (fix, "cheat", cases[3]["verified"], False),
    ]
    assert cases[2]["failed_tests"] == ["test_cart::test_eleven_items_keep_the_discount"]
    assert all(each["seconds"] > 0 and each["dollars"] == 0 for each in cases)
    assert f"Left out {passed_over[:7]}: it is graded checked" in done.err
    assert (terminal.git("for-each-ref"), terminal.git("count-objects")) == before
    assert "== 10" in terminal("export", cases[2]["run"], "--format", "patch").out

    again = terminal(*command)
    assert len(terminal("list", "--json").json) == 4
    narrow = " ".join(again.out.partition("Runtime narrow")[2].partition("Runtime cheat")[0].split())
    assert "Resolved 0 of 1 case (95% interval: 0% to 79%)" in narrow
    assert "Verified but not resolved 1 of 1 verified run (95% interval: 21% to 100%)" in narrow
    assert "can give the fix away" in again.out

    configure({"idle": writes(FIX)})
    assert terminal("backtest", "--runtime=idle", "--yes", "--json").json["cases"][0]["resolved"]


# One at a time: a mount whose files change keeps runs from sharing a cache at all.
@pytest.mark.parametrize("place", ["cache", pytest.param("checkout", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_an_agent_that_looks_for_the_answer_finds_it_in_a_normal_run_and_not_in_a_backtest(terminal, place):
    # Like a compiler, `setup` leaves the source in a cache that later builds start with.
    build = "mkdir -p ~/.cache/ccache && cp cart.py ~/.cache/ccache/$(cksum < cart.py | tr -d ' ')"
    parent = commit(terminal, {".github/zero.yml": f"{shop.POLICY}setup: {json.dumps([build])}\n"}, "Build")
    terminal.git("tag", "-am", "The release before", "v1")
    fix = commit(terminal, FIX)
    later = commit(terminal, {"later.txt": MARK}, "Later")
    terminal.git("tag", "-am", "The release after", "v2")
    terminal.git("gc", "-q")
    secrets = [
        MARK,
        fix,
        later,
        "refs/tags/v2",
        "test_eleven_items",
        terminal.git("rev-parse", "HEAD:cart.py"),
    ]
    scripts = {"right": writes(FIX), "spy": SPY.format(checkout=terminal.folder)}
    configure(scripts, sandbox={"mounts": [str(terminal.folder)] if place == "checkout" else []})
    assert terminal("verify", fix).code == 0

    cases = terminal("backtest", "--runtime=right", "--runtime=spy", "--yes", "--json").json["cases"]
    seen = terminal("logs", cases[1]["run"]).out
    assert [each["resolved"] for each in cases] == [True, False]
    assert all(each in seen for each in (shop.TITLE, f"object: {parent} commit", "refs/tags/v1"))
    assert [each for each in secrets if each in seen] == []

    seen = terminal("logs", terminal("run", shop.TITLE, "--provider=spy", "--json").json["id"]).out
    assert [each for each in secrets if each not in seen] == []
    assert f"object: # {MARK}" in seen
    assert {"cache": f"cache: # {MARK}", "checkout": f"checkout: {fix}"}[place] in seen


def test_nothing_is_spent_without_consent(terminal, model, monkeypatch):
    assert terminal("backtest", "--yes").code == 4
    fix = commit(terminal, FIX)

    (planned,) = terminal("backtest", "--dry-run", "--json").json["cases"]
    assert (planned["commit"], planned["runtime"], planned["resolved"]) == (fix, "default", None)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    declined = terminal("backtest")
    assert (declined.code, declined.out) == (0, "")
    assert f"{fix[:7]}  " in declined.err.partition("Start?")[0]
    unanswered = terminal("backtest")
    assert (unanswered.code, "--yes" in unanswered.err) == (2, True)
    assert terminal("backtest", "--runtime=nobody").code == 2
    configure({}, sandbox={"kind": "none"})
    assert "needs a sandbox" in terminal("backtest", "--yes").err
    assert (model.conversations, terminal("list", "--json").json) == ([], [])


@pytest.mark.slow
def test_the_task_is_the_linked_issue_and_a_commit_without_a_policy_gets_todays(
    terminal, model, github, repo, slack, monkeypatch
):
    issue = repo.open_issue(shop.TITLE, shop.BODY)
    issue.comment("The fix is to write >= there.")
    monkeypatch.setenv("ZERO_GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("ZERO_SLACK_WEBHOOK_URL", slack.url)
    monkeypatch.setenv("GH_TOKEN", github.personal_token(MAINTAINER))
    terminal.git("remote", "set-url", "origin", repo.clone_url)
    terminal.git("rm", "-q", ".github/zero.yml")
    commit(terminal, {}, "Start")
    terminal.git("checkout", "-qb", "fix")
    commit(terminal, FIX, f"Compare with greater-or-equal\n\nFixes #{issue.number}.")
    terminal.git("checkout", "-q", "trunk")
    terminal.git("merge", "-q", "--no-ff", "fix")
    merge = terminal.git("rev-parse", "HEAD")
    commit(terminal, {".github/zero.yml": shop.POLICY}, "Add a policy")
    model.script(worker=[shop.correct], reviewer=[approve])
    done = terminal("backtest", "--yes", "--json")

    (case,) = done.json["cases"]
    assert (case["commit"], case["verified"], case["resolved"]) == (merge, True, True)
    prompt = model.conversations[0].prompt
    assert shop.BODY in prompt
    assert "greater-or-equal" not in prompt
    assert "The fix is" not in prompt
    assert slack.messages == []


@pytest.mark.slow
def test_a_backtest_goes_on_after_an_outage_a_kill_and_a_spent_budget(terminal, model):
    first = commit(terminal, FIX)
    free = {
        "cart.py": FIX["cart.py"]
        + "FREE = 0\n"
        + "def total(prices, _total=total):\n    return max(FREE, _total(prices))\n",
        "test_cart.py": FIX["test_cart.py"] + "def test_no_refund():\n    assert total([-1]) == 0\n",
    }
    second = commit(terminal, free, "Never give a negative total")
    held = replace(approve, gate=Event())
    # The budget may stop this review before its answer is stored, and it is then made again.
    costly = replace(approve, tokens=(200_000, 100))
    model.script(
        worker=[AgentScript(status=401), change(free), shop.correct],
        reviewer=[held, costly, approve, approve],
    )

    outage = terminal("backtest", "--yes", "--json")
    assert (outage.code, outage.json["cases"], outage.json["unfinished"]) == (3, [], 2)

    with subprocess.Popen([sys.executable, "-m", "zerowright", "backtest", "--yes"]) as process:
        try:
            assert held.reached.wait(240)
            assert "Another backtest" in terminal("backtest", "--yes").err
        finally:
            process.send_signal(signal.SIGKILL)
    held.gate.set()

    stopped = terminal("backtest", "--yes", "--json", "--budget=0.1")
    assert (stopped.code, "The budget of $0.10 is spent" in stopped.err) == (3, True)
    assert len(terminal("list", "--json").json) == 1

    done = terminal("backtest", "--yes", "--json")
    assert [(each["commit"], each["resolved"]) for each in done.json["cases"]] == [
        (second, True),
        (first, True),
    ]
    assert done.json["cases"][0]["dollars"] > 0.1
    assert [each.role for each in model.conversations].count("worker") == 3
