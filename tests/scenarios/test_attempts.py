"""Scripted workers of known quality compete. Each is a `command` agent that acts on its `ZERO_ATTEMPT`."""

import json
import shlex
import subprocess
import sys
from itertools import permutations

import pytest
from running_bot import status_comment, wait_until

from zerowright.demo import shop
from zerowright.demo.model import approve, change

DONE = """echo '{"status": "done", "summary": "Attempt '$ZERO_ATTEMPT' did it."}'"""


def writes(files):
    return "".join(f"printf %s {shlex.quote(text)} >{path}; " for path, text in files.items()) + DONE


CORRECT, TOO_NARROW = writes(shop.correct.files), writes(shop.too_narrow.files)
UNTESTED = writes({"cart.py": shop.correct.files["cart.py"]})
BLOCKED = """echo '{"status": "blocked", "summary": "Which discount?"}'"""


def agent(*attempts):
    cases = "".join(f"{number}) {script} ;;\n" for number, script in enumerate(attempts, 1))
    return {"harness": "command", "command": ["sh", "-c", f"case $ZERO_ATTEMPT in\n{cases}esac"]}


def steps(terminal, run):
    lines = map(json.loads, terminal("export", run).out.splitlines())
    return [line for line in lines if line["type"] == "step"]


@pytest.mark.slow
def test_attempts_of_known_quality_are_ranked_rightly_in_every_order(terminal, fakes):
    best_first = [CORRECT, TOO_NARROW, UNTESTED]
    for order in permutations(best_first):
        fakes.configure(runtimes={"default": agent(*order)})
        run = terminal("run", shop.TITLE, "--graph", "solo", "--attempts", "3", "--json").json

        (kept,) = [step["result"] for step in steps(terminal, run["id"]) if step["node"] == "worker"]
        assert [order[each["number"] - 1] for each in kept["attempts"]] == best_first
        assert terminal.git("show", f"{run['branch']}:cart.py") == shop.correct.files["cart.py"].strip()


@pytest.mark.slow
def test_a_label_has_runtimes_compete_and_only_the_winner_is_reviewed(repo, model, bot):
    runtimes = {"lazy": agent(TOO_NARROW, "", "exit 1"), "careful": agent("", CORRECT, "", CORRECT)}
    bot.restart(runtimes=runtimes)
    repo.commit({".github/zero.yml": shop.POLICY + "attempts: [lazy, careful]\n"})
    model.script(reviewer=[approve])
    issue = repo.open_issue(shop.TITLE).label("Zero:X9").label("zero")
    bot.wait_until_idle()

    assert bot.run.verified
    assert (bot.run.rounds, bot.run.summary) == (1, "Attempt 2 did it.")
    (prompt,) = model.prompts("reviewer")
    assert ">= 10" in prompt
    assert "== 10:" not in prompt
    assert bot.run.order.task.labels == ["zero"]
    body = repo.only_pull().body
    rows = [
        [cell.strip(" \\") for cell in line.split("|")[1:6]]
        for line in body.splitlines()
        if "`careful`" in line or "`lazy`" in line
    ]
    assert rows == [
        ["2, kept", "`careful`", "proven", "-", "3 of 3"],
        ["4", "`careful`", "proven, same files as 2", "-", "3 of 3"],
        ["1", "`lazy`", "proven", "-", "2 of 3"],
        ["3", "`lazy`", "no answer (crash)", "-", "-"],
    ]
    assert "it passes more of the attempts' new tests than attempt 1" in body.replace("&#39;", "'")
    assert "9 attempts were asked for" in body
    assert "Made 4 attempts at the change, and kept attempt 2" in status_comment(issue)


@pytest.mark.slow
def test_if_no_attempt_gives_a_change_the_run_waits_and_each_continues_its_own_work(terminal, fakes):
    fakes.configure(runtimes={"default": agent("touch first; exit 1", f"touch second; {BLOCKED}")})
    run = terminal("run", shop.TITLE, "--graph", "solo", "--attempts", "2", "--json").json
    assert (run["state"], "Which discount?" in run["summary"]) == ("waiting", True)

    fakes.configure(runtimes={"default": agent(CORRECT, UNTESTED)})
    run = terminal("resume", run["id"], "The bulk one.", "--json").json
    assert terminal.git("diff", "--name-only", "HEAD", run["branch"]).split() == [
        "cart.py",
        "first",
        "test_cart.py",
    ]


@pytest.mark.slow
def test_one_budget_covers_all_attempts(terminal, fakes, model):
    # Each worker makes 4 requests of 1,100 tokens, so either alone would finish.
    fakes.configure(limits={"run_tokens": 4_400})
    model.script(worker=[change({}, commands=["true"] * 3)] * 2)
    run = terminal("run", shop.TITLE, "--graph", "solo", "--attempts", "2", "--json").json

    attempts = [step for step in steps(terminal, run["id"]) if step["node"] != "worker"]
    assert "limit" in [step["outcome"] for step in attempts]
    assert sum(step["spend"]["tokens"] for step in attempts) <= 5 * 1_100


@pytest.mark.slow
def test_if_every_attempt_crashes_the_run_says_why_each_did(terminal, fakes):
    fakes.configure(runtimes={"default": agent("exit 1", "exit 7", "exit 1")})
    ended = terminal("run", shop.TITLE, "--graph", "solo", "--attempts", "3")

    assert ended.code == 3
    for words in ("the agent failed", "None of the 3 attempts", "Attempts 1, 3:", "Attempt 2:"):
        assert words in ended.out + ended.err


@pytest.mark.slow
def test_a_kill_in_mid_attempt_loses_no_finished_attempt(terminal, fakes):
    fakes.configure(runtimes={"default": agent(CORRECT, "sleep 600")})
    command = [sys.executable, "-m", "zerowright", "run", shop.TITLE, "--graph", "solo", "--attempts", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            run = wait_until(lambda: terminal("list", "--json").json)[0]["id"]
            wait_until(lambda: steps(terminal, run))
        finally:
            process.kill()
    # The ledger alone must hold the finished attempt.
    subprocess.run(["rm", "-rf", fakes.home / "repositories"], check=True)

    fakes.configure(runtimes={"default": agent("exit 1", TOO_NARROW)})
    resumed = terminal("resume", run, "--json").json
    assert (resumed["verified"], resumed["summary"]) == (True, "Attempt 1 did it.")
