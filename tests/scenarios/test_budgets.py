import json
from dataclasses import replace

import pytest
from running_bot import status_comment

from zerowright.demo import shop
from zerowright.demo.model import ScriptedModel, approve, change
from zerowright.demo.shop import correct, objection, too_narrow


def assert_paused_with_work_kept(terminal, limit):
    run = terminal("run", shop.TITLE, "--json").json

    assert run["state"] == "waiting"
    assert f"limits.{limit}" in run["summary"]
    assert ">= 10" in terminal.git("show", f"{run['branch']}:cart.py")


@pytest.mark.parametrize("limit", ["node_minutes", "silence_minutes"])
def test_an_agent_that_takes_too_long_pauses_the_run_and_its_work_is_kept(terminal, fakes, limit):
    stuck = {"harness": "command", "command": ["sh", "-c", "sed -i 's/> 10/>= 10/' cart.py; sleep 300"]}
    fakes.configure(limits={limit: 0.02}, runtimes={"default": stuck})
    assert_paused_with_work_kept(terminal, limit)


@pytest.mark.parametrize(
    ("limit", "value"),
    [("run_tokens", 150_000), ("run_dollars", 1e-4), ("daily_tokens", 1), ("daily_dollars", 1e-4)],
)
def test_a_spent_budget_pauses_the_run_and_its_work_is_kept(terminal, fakes, limit, value):
    fakes.configure(limits={limit: value})
    fakes.model.script(worker=[replace(correct, tokens=(100_000, 10_000))])
    assert_paused_with_work_kept(terminal, limit)


@pytest.mark.slow
def test_a_run_paused_by_a_usage_limit_or_a_budget_resumes_with_its_work(repo, model, bot):
    repo.commit({".github/zero.yml": shop.POLICY + "limits: {run_tokens: 2500, rounds: 50}\n"})
    model.script(
        worker=[replace(correct, status=429), change({}, commands=["true", "true"])], reviewer=[approve]
    )
    issue = repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()
    assert "Not ready: the agent reached a limit" in status_comment(issue)
    assert "2,200 tokens" in status_comment(issue)

    issue.comment("/zero resume")
    bot.wait_until_idle()
    assert "limits.run_tokens" in issue.bot_comments[0].body

    issue.comment("/zero resume")
    bot.wait_until_idle()
    assert repo.only_pull().file("cart.py") == correct.files["cart.py"]
    assert (bot.run.verified, bot.run.pins.limits.rounds) == (True, 5)


@pytest.mark.slow
def test_each_role_runs_on_its_own_connection_and_a_repository_picks_among_them(
    terminal, fakes, model, tmp_path
):
    with ScriptedModel() as rival:
        rival.key = "-".join(["rival", "key", "1" * 12])
        (tmp_path / "key").write_text(f"\ufeff{rival.key}\r\n")
        connections = json.loads((fakes.home / "config.yml").read_text())["connections"]
        connections["rival"] = {
            "api": "openai-responses",
            "base_url": rival.base_url("openai"),
            "key_file": str(tmp_path / "key"),
        }
        models = {"standard": "m", "senior": "l"}
        runtimes = {
            "default": {
                "connection": "scripted",
                "models": models,
                "escalate": True,
                "keep_conversation": True,
            },
            "second": {"connection": "rival", "model": "gpt-6.2-sol", "effort": "high"},
        }
        fakes.configure(connections=connections, runtimes=runtimes)
        terminal.commit(
            {".github/zero.yml": shop.POLICY + "roles: {reviewer: second}\nlimits: {rounds: 2}\n"}
        )
        model.script(worker=[too_narrow, correct])
        rival.script(reviewer=[objection, objection])
        done = terminal("run", shop.TITLE, "--json")

    assert "even after 2 rounds of work" in done.json["summary"]
    assert [each.model for each in model.conversations] == ["m", "l"]
    assert [message["role"] for message in model.conversations[1].request["messages"]].count("user") == 2
    assert [each.request["reasoning"]["effort"] for each in rival.conversations] == ["high", "high"]

    terminal.commit({".github/zero.yml": shop.POLICY + "roles: {reviewer: secnd}\n"})
    assert "Did you mean `second`" in terminal("run", shop.TITLE).out
