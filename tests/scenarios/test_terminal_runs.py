import io
import json
import signal
import subprocess
import sys
from dataclasses import replace
from threading import Event, Thread

import pytest
from running_bot import API_TOKEN, wait_until

from zerowright.cli.settings import Settings
from zerowright.demo import shop
from zerowright.demo.github.users import MAINTAINER
from zerowright.demo.model import approve, blocked, change, planned
from zerowright.demo.shop import correct


@pytest.fixture
def origin(terminal, repo, github, monkeypatch):
    terminal.git("remote", "set-url", "origin", repo.clone_url)
    monkeypatch.setenv("ZERO_GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GH_TOKEN", github.personal_token(MAINTAINER))


def test_a_task_reads_alike_from_a_file_and_from_standard_input(terminal, model, monkeypatch):
    saved = "\ufeff# Wrong total\r\n\r\nTen items.\r\n".encode()
    (terminal.folder / "task.md").write_bytes(saved)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved)))
    model.script(worker=[change({})] * 2)
    for given in ("task.md", "-"):
        terminal("run", given, "--graph", "ask", "--model", "chosen")

    assert ["```\nWrong total\n\nTen items.\n```" in prompt for prompt in model.prompts("worker")] == [
        True,
        True,
    ]
    assert {conversation.model for conversation in model.conversations} == {"chosen"}
    for arguments, fix in {
        ("missing.md",): "Cannot read missing.md",
        ("x", "--provider", "claud"): "Did you mean `claude`",
        ("x", "--accept", "flaged"): "'flagged'",
        ("x", "--docker"): "needs an `image`",
        ("x", "--target", "http://127.0.0.1:1", "--no-isolation"): "cannot go with --target",
    }.items():
        refused = terminal("run", *arguments)
        assert (refused.code, fix in refused.err) == (2, True), refused


@pytest.mark.slow
def test_an_issue_is_shipped_with_a_persons_token(terminal, origin, repo, model, fakes, monkeypatch):
    monkeypatch.delenv("ZERO_GITHUB_API_URL")
    (fakes.home / "app.env").write_text(f"ZERO_GITHUB_API_URL='{fakes.github.api_url}'\n")
    terminal.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0}\n"})
    repo.git("fetch", "-q", str(terminal.folder), "trunk:trunk")
    issue = repo.open_issue(shop.TITLE, shop.BODY)
    model.script(worker=[blocked("Really?"), correct], reviewer=[approve])
    run = terminal(
        "run", str(issue.number), "--ship", "--pr-body", "For {{issue_title}}. {{issue_reference}}", "--json"
    ).json
    terminal("settings", "set", "ship", "false")
    for refused in (terminal("run", "x", "--ship"), terminal("resume", run["id"], "yes")):
        assert (refused.code, "has `ship: false`" in refused.err) == (2, True), refused
    terminal("settings", "set", "ship", "true")
    done = terminal("resume", run["id"][:6], "yes", "--json")

    pull = repo.only_pull()
    assert (done.code, pull.merged, pull.author) == (0, True, MAINTAINER)
    assert shop.BODY in model.prompts("worker")[0]
    assert pull.body.endswith(f"For {shop.TITLE}. Closes #{issue.number}")
    assert [(status.context, status.state) for status in repo.statuses] == [("zero", "success")]
    assert terminal.git("rev-parse", done.json["branch"]) == pull.head


@pytest.mark.slow
def test_a_fine_grained_token_ships_without_reading_check_runs(
    terminal, origin, repo, github, model, monkeypatch
):
    writes = dict.fromkeys(("contents", "pull_requests", "statuses"), "write")
    monkeypatch.setenv("GH_TOKEN", github.personal_token(MAINTAINER, **writes, actions="read"))
    terminal.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0}\n"})
    repo.git("fetch", "-q", str(terminal.folder), "trunk:trunk")
    monkeypatch.setattr("zerowright.cli.wiring.TERMINAL_POLL_SECONDS", 0.1)
    repo.required_checks = ["build", "scan"]
    model.script(worker=[correct], reviewer=[approve])
    merged_early = []

    def report():
        """`scan` and `coverage` are other apps' check runs, and only the first is required."""
        repo.set_check(head := repo.only_pull().head, "build", "success", log="")
        repo.set_check(head, "scan", "success")
        repo.set_check(head, "coverage", "failure")

    def recover():
        merged_early.append(repo.only_pull().merged)
        repo.set_check(repo.only_pull().head, "coverage", "success")

    github.before_next("POST", "/statuses/", report)
    github.before_next("GET", "/jobs$", lambda: github.before_next("GET", r"/pulls/\d+$", recover))
    done = terminal("run", shop.TITLE, "--ship")

    assert (done.code, merged_early, repo.only_pull().merged) == (0, [False], True), done
    assert "Waiting for `checks that this token cannot read`" in done.err
    assert [(status.context, status.state) for status in repo.statuses] == [("zero", "success")]


@pytest.mark.slow
def test_no_isolation_applies_the_result_and_never_destroys_uncommitted_work(terminal, model):
    terminal.commit({".github/zero.yml": "graph: solo"})
    (terminal.folder / "README.md").write_text("mine")
    model.script(worker=[change({"new.txt": "new"}), change({"README.md": "theirs", "other.txt": "other"})])
    fits = terminal("run", "Add a file", "--no-isolation", "--accept", "Unchecked")
    clashes = terminal("run", "Reword it", "--no-isolation")

    assert (fits.code, (terminal.folder / "new.txt").read_text()) == (0, "new")
    assert (clashes.code, "It is on the branch zero/reword-it" in clashes.err) == (2, True)
    assert (terminal.folder / "README.md").read_text() == "mine"
    assert not (terminal.folder / "other.txt").exists()


@pytest.mark.slow
def test_a_plan_waits_for_approval_and_stop_lets_the_running_node_finish(terminal, model, fakes):
    slow = replace(correct, gate=Event())
    model.script(planner=[planned("Use >=.")], worker=[slow], reviewer=[approve] * 2)
    run = terminal("run", shop.TITLE, "--graph", "plan", "--json").json
    assert (run["state"], model.prompts("worker")) == ("waiting", [])

    def stop_meanwhile():
        slow.reached.wait(60)
        subprocess.run(
            [sys.executable, "-m", "zerowright", "stop", run["id"]], capture_output=True, check=True
        )
        slow.gate.set()

    Thread(target=stop_meanwhile).start()
    assert terminal("approve", run["id"], "--json").json["state"] == "stopped"
    assert not json.loads(terminal("export", run["id"]).out.splitlines()[-1])["missing"][0].startswith(
        "the prompt"
    )

    events = [
        json.loads(line)
        for line in terminal("resume", run["id"], "--output-format", "stream-json").out.splitlines()
    ]
    assert [event["node"] for event in events if event["type"] == "step"].count("worker") == 1
    assert (events[-1]["type"], events[-1]["verified"]) == ("result", True)
    assert "nothing to resume" in terminal("resume", run["id"]).err


@pytest.mark.slow
def test_a_signal_stops_a_run_resumably_and_a_detached_run_can_be_followed(terminal, fakes, tmp_path):
    go = tmp_path / "signals" / "go"
    go.parent.mkdir()
    answer = json.dumps({"status": "done", "summary": "Ok."})
    script = f"echo waiting; until [ -e {go} ]; do sleep 0.1; done; echo '{answer}'"
    fakes.configure(runtimes={"default": {"harness": "command", "command": ["sh", "-c", script]}})
    command = [
        sys.executable,
        "-m",
        "zerowright",
        "run",
        "Why?",
        "--graph",
        "ask",
        "--mount",
        str(go.parent),
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        run_id = wait_until(lambda: terminal("list", "--json").json)[0]["id"]
        wait_until(lambda: "waiting" in terminal("logs", run_id).out)
        assert json.loads(terminal("export", run_id).out.splitlines()[-1])["complete"] is False
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate()[0])["state"] == "stopped"
    assert process.returncode == 130
    assert "Stopped by SIGTERM" in terminal("status", run_id).out

    (terminal.folder / "secrets.py").write_text("raise SystemExit('The repository was imported.')")
    assert terminal("resume", run_id, "-d", "--json").json["state"] == "queued"
    go.touch()
    assert terminal("logs", "-f", run_id).out.count("waiting") == 2
    status = terminal("status", run_id, "--json")
    assert (status.json["summary"], status.err) == ("Ok.", "")


def test_a_detached_runs_crash_is_kept_redacted_until_it_is_resumed(terminal, model, tmp_path, monkeypatch):
    secret = "ghp_" + "a1B2" * 9
    crash = f"from zerowright.cli.runs import follow; follow._execute = lambda *_: int('{secret}')"
    (tmp_path / "sitecustomize.py").write_text(crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    run_id = terminal("run", "Why?", "--graph", "ask", "-d", "--json").json["id"]

    wait_until(lambda: "ValueError" in terminal("status", run_id).err)
    assert "ValueError" in terminal("logs", run_id).err
    (kept,) = Settings.load().home.glob("detached/*")
    assert secret not in kept.read_text()

    model.script(worker=[change({}, "Because.")])
    terminal("resume", run_id)
    assert terminal("status", run_id).err == ""


def test_exports_are_deterministic_redacted_and_never_overwrite(terminal, model):
    secret = "ghp_" + "a1B2c" * 8
    model.script(worker=[replace(correct, commands=[f"echo {secret}"])], reviewer=[approve])
    run = terminal("run", f"Leaked {secret}", "--json").json
    trace, semantic, patch = (
        terminal("export", run["id"], "--format", kind).out for kind in ("trace", "semantic", "patch")
    )

    lines = [json.loads(line) for line in trace.splitlines()]
    assert [line["node"] for line in lines if line["type"] == "step"] == [
        "worker",
        "checks",
        "reviewer",
        "deliver",
    ]
    assert [line["text"] for line in lines if line["type"] == "prompt"][1].startswith(
        model.prompts("reviewer")[0][:80]
    )
    assert (lines[-1]["complete"], lines[-1]["missing"]) == (True, [])
    assert {"tool_call", "tool_result", "result"} <= {
        json.loads(line)["type"] for line in semantic.splitlines()
    }
    assert secret not in trace + semantic

    assert terminal("export", run["id"], "--output", "out.jsonl").code == 0
    assert terminal("export", run["id"], "--format", "patch", "--output", "out.jsonl").code == 2
    assert (terminal.folder / "out.jsonl").read_text() == trace
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    assert (terminal.folder / "cart.py").read_text() == correct.files["cart.py"]


@pytest.mark.slow
def test_a_run_is_submitted_to_a_server_and_followed_there(
    bot, terminal, origin, repo, model, monkeypatch, tmp_path
):
    bot.restart(ship=False)
    monkeypatch.setenv("ZERO_HOME", str(tmp_path / "laptop"))
    monkeypatch.delenv("SCRIPTED_MODEL_KEY")
    monkeypatch.setenv("ZERO_API_TOKEN", "not-the-token")
    assert "The token is wrong" in terminal("run", shop.TITLE, "--target", bot.url).err

    monkeypatch.setenv("ZERO_API_TOKEN", API_TOKEN)
    slow = replace(correct, gate=Event())
    model.script(worker=[slow, correct], reviewer=[approve])
    assert "`ship: false`" in terminal("run", shop.TITLE, "--target", bot.url, "--ship").err
    run = terminal("run", shop.TITLE, "--target", bot.url, "-d", "--json").json
    assert slow.reached.wait(60)
    assert terminal("kill", run["id"][:6], "--json").json["state"] == "stopped"
    done = terminal("resume", run["id"], "try again", "--json")

    assert (done.code, done.json["commit"]) == (0, repo.only_pull().head)
    assert "write_file" in terminal("logs", run["id"]).out
    assert "+    if len(prices) >= 10:" in terminal("export", run["id"], "--format", "patch").out
    assert terminal("list", "--target", bot.url, "--json").json == [done.json]


def test_settings_show_where_each_came_from_and_hide_secrets(terminal, fakes, monkeypatch):
    monkeypatch.setenv("ZERO_WEBHOOK_SECRET", "short")
    assert terminal("settings", "set", "limits.rounds", "3").code == 0
    assert "Did you mean `rounds`" in terminal("settings", "set", "limits.round", "4").err

    shown = {row["key"]: (row["value"], row["source"]) for row in terminal("settings", "--json").json}
    assert shown["limits.rounds"] == (3, str(fakes.home / "config.yml"))
    assert shown["limits.node_minutes"] == (60, "default")
    assert shown["ZERO_WEBHOOK_SECRET"] == ("(hidden)", "environment")


def test_an_error_is_redacted_even_when_some_settings_cannot_be_read(terminal, fakes, monkeypatch):
    monkeypatch.setenv("ZERO_API_TOKEN", API_TOKEN)
    monkeypatch.setenv("ZERO_PRIVATE_KEY_PATH", "missing.pem")
    fakes.configure(redact=["acme-[0-9]+"])
    assert "Cannot read [REDACTED]/[REDACTED].md" in terminal("run", f"acme-42/{API_TOKEN}.md").err

    (fakes.home / "config.yml").write_text("not: [valid")
    assert "Cannot read [REDACTED].md" in terminal("run", f"{API_TOKEN}.md").err
    monkeypatch.setenv("ZERO_PUBLIC_URL", "nonsense")
    assert "ZERO_PUBLIC_URL must be an address" in terminal("list").err
