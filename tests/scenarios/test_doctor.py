import json
import os
import secrets
import shutil
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug import Request, Response

from zerowright.core.redaction.redactor import MASK, Redactor
from zerowright.demo import shop
from zerowright.demo.github.users import STRANGER
from zerowright.demo.server import serving
from zerowright.ledger import deliveries, outbox, tables, workers
from zerowright.ledger.database import Ledger
from zerowright.web.setup import addresses

POLICY = ".github/zero.yml"


class Report:
    def __init__(self, done):
        self.checks = {f"{each['check']} {each['subject']}".strip(): each for each in done.json["checks"]}
        self.text = done.out + done.err
        assert (done.code, done.json["ok"]) == ((2, False) if self.having("problem") else (0, True))
        assert all(each["fix"] for each in self.checks.values() if each["status"] != "ok")
        assert "report it as a bug" not in self.text

    def having(self, status):
        return {name for name, each in self.checks.items() if each["status"] == status}

    def __getitem__(self, name):
        return "{status}: {summary} {output} {fix}".format(**self.checks[name])


@pytest.fixture
def doctor(terminal):
    return lambda: Report(terminal("doctor", "--json"))


@pytest.fixture
def app(terminal, fakes, monkeypatch):
    """Sets the variables of a working GitHub App. Its public address answers as its server would."""

    @Request.application
    def server(request):
        is_asked = request.path == addresses.IDENTITY_PATH
        return Response(addresses.identity(fakes.github.app_id)) if is_asked else Response(status=404)

    with serving(server) as url:
        fakes.github.webhook_url = f"{url}/webhook"
        for name, value in {**fakes.environ, "ZERO_PUBLIC_URL": url}.items():
            monkeypatch.setenv(name, value)
        yield url


@pytest.fixture
def outside_repo(terminal, tmp_path, monkeypatch):
    """Runs `doctor` outside any repository, which saves the time for its checks."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ledger(fakes):
    ledger = Ledger(fakes.home, fakes.database_url)
    yield ledger
    ledger.engine.dispose()


def test_a_healthy_set_up_passes_and_nothing_is_spent_or_posted(terminal, app, github, slack, model):
    done = terminal("doctor")
    *lines, _, total = done.out.splitlines()

    assert (done.code, total) == (0, "0 problems, 0 warnings.")
    assert [line.split()[:2] for line in lines] == [
        ["ok", name]
        for names in (
            "settings config git sandbox database runtime sink app key permissions events installation",
            "owners public-url webhooks deliveries workers repository policy graphs check",
        )
        for name in names.split()
    ]
    assert "1 passed" in lines[-1]
    assert {exchange.method for exchange in github.exchanges} == {"GET"}
    assert (slack.messages, model.conversations) == ([], [])


def test_the_command_line_alone_needs_no_app(terminal, outside_repo):
    done = terminal("doctor")
    lines = done.out.splitlines()
    at = next(number for number, line in enumerate(lines) if line.split()[:2] == ["skipped", "app"])

    assert done.code == 0
    assert lines[at + 1].strip() == "`zerowright serve` prints a link that creates one."
    assert lines[at + 2].split()[:2] == ["skipped", "repository"]


def test_a_bad_config_skips_the_checks_that_need_it_and_secrets_stay_masked(doctor, app, fakes, monkeypatch):
    key = secrets.token_hex(12)
    monkeypatch.setenv("GATEWAY_KEY", key)
    fakes.configure(**{f"x{key}": 1, f"x{fakes.github.webhook_secret}": 1})
    report = doctor()

    assert report.having("problem") == {"config"}
    assert report.having("skipped") == {"sandbox", "runtime", "sink", "check"}
    assert report["config"].count(f"`x{MASK}` is not a known key") == 2


def test_a_bad_pattern_or_variable_is_found(doctor, app, fakes, monkeypatch):
    fakes.configure(redact=["("])
    assert "RE2" in doctor()["config"]

    monkeypatch.setenv("ZERO_PUBLIC_URL", "zero.example")
    report = doctor()
    assert "ZERO_PUBLIC_URL must be an address" in report["settings"]
    assert report.having("ok") == {"git", "repository", "policy", "graphs"}


def test_missing_and_old_programs_are_found(doctor, tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))
    report = doctor()
    assert report.having("problem") == {"git", "sandbox"}
    assert "Install git 2.38" in report["git"]
    assert "install bubblewrap" in report["sandbox"]
    assert "Fix `git` first" in report["repository"]

    for name, script in {"git": "echo git version 2.9.5", "bwrap": "echo no namespaces >&2; exit 1"}.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    report = doctor()
    assert "2.9.5`. Install git 2.38" in report["git"]
    assert "user namespaces" in report["sandbox"]


def test_an_unreachable_database_skips_only_the_checks_that_need_it(doctor, app, monkeypatch, closed_url):
    password = secrets.token_hex(8)
    monkeypatch.setenv(
        "ZERO_DATABASE_URL", closed_url.replace("http://", f"postgresql://zero:{password}@") + "/zero"
    )
    report = doctor()

    assert (report.having("problem"), report.having("skipped")) == (
        {"database"},
        {"deliveries", "workers", "check"},
    )
    assert "Check ZERO_DATABASE_URL" in report["database"]
    assert password not in report.text


def test_each_runtime_is_checked_and_a_writable_mount_gives_a_warning(
    doctor, outside_repo, fakes, tmp_path, monkeypatch
):
    (shared := tmp_path / "shared").mkdir()
    (unmounted := tmp_path / "agent").symlink_to(shutil.which("true"))
    runtimes = {
        "present": {"harness": "command", "command": ["sh"]},
        "unmounted": {"harness": "command", "command": [str(unmounted)]},
        "absent": {"harness": "opencode", "command": [str(tmp_path / "nothing")]},
    }
    fakes.configure(runtimes=runtimes, sandbox={"writable": [str(shared)]})
    monkeypatch.delenv("SCRIPTED_MODEL_KEY")
    report = doctor()

    assert report.having("problem") == {"runtime default", "runtime unmounted", "runtime absent"}
    assert "SCRIPTED_MODEL_KEY is not set" in report["runtime default"]
    assert "sandbox.mounts" in report["runtime unmounted"]
    assert "is not installed" in report["runtime absent"]
    assert report.having("warning") == {"sandbox"}

    fakes.configure(
        runtimes=runtimes, roles=dict.fromkeys(["conductor", "planner", "worker", "reviewer"], "present")
    )
    assert "runtime default" not in doctor().checks


def test_each_sink_is_checked_by_its_settings_and_its_history(doctor, fakes, slack, ledger, monkeypatch):
    hook = {"kind": "webhook", "url_env": "HOOK"}
    unsigned, off = hook | {"secret_env": "UNSET"}, hook | {"url_env": "UNSET"}
    fakes.configure(sinks={"failing": hook, "fixed": hook, "unsigned": unsigned, "off": off})
    monkeypatch.setenv("HOOK", slack.url)
    monkeypatch.setenv("ZERO_SLACK_WEBHOOK_URL", "no address")
    with ledger.transaction() as tx:
        for key, (sink, arrived) in enumerate([("failing", 1), ("failing", 0), ("fixed", 0), ("fixed", 1)]):
            outbox.add(tx, str(key), None, sink, "{}", sink)
            mark = outbox.mark_sent if arrived else outbox.mark_failed
            mark(tx, outbox.find(tx, str(key)), Redactor()("The sink answered 404."))
    report = doctor()

    assert report.having("problem") == {"sink slack", "sink unsigned"}
    assert report.having("warning") == {"sink failing", "sink off"}
    assert "answered 404" in report["sink failing"]
    assert {"sink fixed", "check tests"} <= report.having("ok")
    assert slack.messages == []


def test_an_app_that_lacks_one_of_its_variables_is_a_problem(doctor, app, outside_repo, monkeypatch):
    monkeypatch.delenv("ZERO_WEBHOOK_SECRET")
    report = doctor()
    assert (report.having("problem"), report.having("skipped")) == ({"app"}, {"repository"})
    assert "Set ZERO_WEBHOOK_SECRET" in report["app"]

    monkeypatch.delenv("ZERO_APP_ID")
    assert "Fix `app` first" in doctor()["key"]


def test_an_unreadable_key_does_not_stop_the_repositorys_checks(doctor, app, tmp_path, monkeypatch):
    monkeypatch.delenv("ZERO_PRIVATE_KEY")
    monkeypatch.setenv("ZERO_PRIVATE_KEY_PATH", str(tmp_path / "gone.pem"))
    report = doctor()

    assert report.having("problem") == {"key"}
    assert report.having("skipped") == {
        "permissions",
        "events",
        "installation",
        "owners",
        "public-url",
        "webhooks",
    }
    assert "Check ZERO_PRIVATE_KEY_PATH" in report["key"]


def test_a_key_must_parse_and_github_must_accept_it(
    doctor, app, outside_repo, github, monkeypatch, closed_url
):
    another = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for name, value, fix in [
        ("ZERO_PRIVATE_KEY", "not a key at all", "PEM form"),
        ("ZERO_PRIVATE_KEY", another.decode(), "a current one of the App"),
        ("ZERO_GITHUB_API_URL", github.url, "ends in /api/v3"),
        ("ZERO_GITHUB_API_URL", closed_url, "the network"),
    ]:
        monkeypatch.setenv(name, value)
        report = doctor()
        assert report.having("problem") == {"key"}
        assert fix in report["key"]


def test_permissions_and_events_that_the_app_or_an_installation_lacks_are_named(
    doctor, app, outside_repo, github
):
    github.permissions |= {"contents": "read", "actions": "write"}
    del github.permissions["statuses"]
    github.events.remove("push")
    behind = github.installation_on(STRANGER)
    behind.permissions = github.permissions | {"checks": "read"}
    behind.events = [event for event in github.events if event != "status"]
    report = doctor()

    assert report.having("problem") == {"permissions", "events", "installation stranger"}
    assert "lacks `contents: write`, `statuses: read`." in report["permissions"]
    assert "/organizations/example/settings/apps/zerowright/permissions" in report["permissions"]
    assert "subscribe to `push`." in report["events"]
    assert "not accepted `checks: write`, `status`." in report["installation stranger"]


def test_the_app_must_be_installed_and_not_suspended(doctor, app, outside_repo, github):
    github.suspend()
    assert doctor()["installation example"].startswith("problem: It is suspended")

    github.uninstall()
    assert "/apps/zerowright/installations/new" in doctor()["installation"]


def test_unlisted_owners_and_a_missing_or_wrong_public_url_are_reported(
    doctor, app, outside_repo, github, monkeypatch
):
    github.installation_on(STRANGER)
    monkeypatch.delenv("ZERO_PUBLIC_URL")
    report = doctor()
    assert report.having("warning") == {"owners", "public-url"}
    assert "`stranger` can order runs" in report["owners"]

    monkeypatch.setenv("ZERO_OWNERS", "Example")
    assert doctor().having("warning") == {"installation stranger", "public-url"}

    monkeypatch.setenv("ZERO_OWNERS", "exampel")
    monkeypatch.setenv("ZERO_PUBLIC_URL", app)
    github.webhook_url = f"{github.url}/webhook"
    report = doctor()
    assert report.having("problem") == {"owners"}
    assert f"GitHub sends webhooks to {github.webhook_url}" in report["public-url"]

    monkeypatch.delenv("ZERO_CLIENT_SECRET")
    assert "nobody can sign in" in doctor()["public-url"]


def test_a_public_url_must_lead_to_this_server(
    doctor, outside_repo, receiver, github, closed_url, ledger, monkeypatch
):
    def report_on(url):
        monkeypatch.setenv("ZERO_PUBLIC_URL", url)
        github.webhook_url = f"{url}/webhook"
        return doctor()["public-url"]

    assert report_on(receiver.url).startswith("ok:")
    github.send("ping", {})
    assert report_on(closed_url).startswith("warning: GitHub's last webhook arrived")
    github.send("ping", {})
    assert report_on(github.url).startswith("warning: Zerowright is not running")
    with ledger.transaction() as tx:
        workers.register(tx, "running")
    for url, why in (
        (github.url, "Another server answers"),
        ("http://127.0.0.1:99999", "A port is a number"),
    ):
        assert report_on(url).startswith(f"problem: {url} does not lead to this server. {why}")


def test_failed_webhooks_are_a_problem_until_one_arrives_or_is_recovered(
    doctor, app, outside_repo, github, ledger
):
    def after(event, status):
        github.send(event, {}).status = status
        return doctor()["webhooks"]

    assert after("ping", 401).startswith("ok")
    assert "unreachable" in after("issues", None)
    refused = after("issues", 401)
    assert refused.startswith("problem: GitHub could not deliver 2 webhooks")
    assert "ZERO_WEBHOOK_SECRET" in refused
    assert after("issues", 200).startswith("warning: GitHub's last one got the answer 200")
    assert after("issues", 202).startswith("ok")
    assert "ends in /webhook" in after("issues", 404)

    with ledger.transaction() as tx:
        deliveries.add(tx, deliveries.Delivery(github.deliveries[-1].guid, "issues", "lane", b"{}"))
    assert doctor()["webhooks"].startswith("ok: GitHub's last one failed")


def test_postponed_and_recently_failed_deliveries_are_reported(doctor, app, outside_repo, ledger):
    reason = Redactor()("GitHub answered 403.")
    with ledger.transaction() as tx:
        deliveries.add(tx, deliveries.Delivery("first", "issues", "lane", b"{}"))
        deliveries.postpone(tx, "first", 60, reason)
    report = doctor()
    assert (report.having("warning"), report.having("problem")) == ({"deliveries"}, {"workers"})

    with ledger.transaction() as tx:
        deliveries.finish(tx, "first", reason)
    report = doctor()
    assert report.having("problem") == {"deliveries"}
    assert (
        "answered 403. Fix the cause, then run `zerowright deliveries --replay first`" in report["deliveries"]
    )

    with ledger.transaction() as tx:
        tx.execute(tables.deliveries.update().values(created=time.time() - 4 * 24 * 3600))
    assert doctor()["deliveries"].startswith("ok")


def test_a_bad_policy_and_a_bad_graph_are_each_found(doctor, terminal):
    terminal.commit({POLICY: "cheks: []\n", ".github/zero/mine.yml": "nodes: {work: {kind: agnet}}\n"})
    report = doctor()

    assert report.having("problem") == {"policy", "graphs"}
    assert "Did you mean `checks`?" in report["policy"]
    assert "mine.yml, node `work`" in report["graphs"]
    assert "Fix `policy` first" in report["check"]


def test_a_policy_that_names_an_unknown_graph_runtime_file_or_sink_is_reported(doctor, terminal):
    nightly = {"name": "nightly", "cron": "0 3 * * *", "prompt_file": "gone.md"}
    dangling = {"graph": "simpel", "roles": {"worker": "big"}, "schedules": [nightly], "checks": []}
    terminal.commit({POLICY: json.dumps(dangling)})
    report = doctor()
    assert report.having("problem") == {"policy"}
    assert all(words in report["policy"] for words in ("`simple`?", "names `big`", "Add gone.md"))

    terminal.commit({POLICY: "notify: pager\nautonomy: high\nchecks: []\n"})
    report = doctor()
    assert report.having("warning") == {"policy", "check"}
    assert all(words in report["policy"] for words in ("names `pager`", "caps `autonomy`"))
    assert "`unchecked`" in report["check"]


def test_each_check_that_fails_or_gives_no_result_on_base_is_named(doctor, terminal):
    checks = [
        {"name": "tests", "run": "python3 -S run_checks.py"},
        {"name": "lint", "run": "echo line too long; exit 1"},
        {"name": "absent", "run": "no-such-tool"},
        {"name": "slow", "run": "sleep 60", "minutes": 0.001},
        {"name": "empty", "run": "echo '<testsuite/>' > $ZERO_JUNIT"},
        {"name": "fine", "run": "true"},
    ]
    terminal.commit(
        {POLICY: json.dumps({"checks": checks}), "test_cart.py": shop.correct.files["test_cart.py"]}
    )
    (terminal.folder / "cart.py").write_text(shop.correct.files["cart.py"])
    report = doctor()

    assert report.having("problem") == {f"check {each['name']}" for each in checks[:-1]}
    assert "`test_cart::test_ten_items_get_the_discount`." in report["check tests"]
    assert "line too long" in report["check lint"]
    assert "cannot run `no-such-tool`" in report["check absent"]
    assert "times out" in report["check slow"]
    assert "no passing test" in report["check empty"]


def test_a_failed_setup_is_named_once_and_uncommitted_edits_are_left_out(terminal):
    key = os.environ["SCRIPTED_MODEL_KEY"]
    checks = [{"name": name, "run": "true"} for name in ("one", "two")]
    terminal.commit({POLICY: json.dumps({"setup": f"seq 40; echo {key}; exit 3", "checks": checks})})
    (terminal.folder / POLICY).write_text(shop.POLICY)
    done = terminal("doctor")

    assert done.code == 2
    assert done.out.endswith("1 problem, 1 warning.\n")
    assert f"| The setup command `seq 40; echo {MASK}; exit 3` exited with 3." in done.out
    assert f"Your edits to {POLICY} are left out" in done.out
    assert key not in done.out


def test_an_app_from_the_last_release_gets_warnings_that_link_to_its_settings(
    doctor, app, outside_repo, github
):
    github.installation_on(STRANGER)
    assert not any(each.startswith("installation") for each in doctor().having("problem"))

    github.installations[0].permissions = released = {
        name: level for name, level in github.permissions.items() if name not in ("members", "merge_queues")
    }
    assert doctor()["installation example"].startswith("warning: It has not accepted `members: read`")

    github.permissions = released
    github.events.remove("merge_group")
    report = doctor()
    assert report.having("problem") == set()
    for check in ("permissions", "events"):
        assert "cannot answer a merge queue" in report[check].replace("ask a team for a review or ", "")
        assert "/settings/apps/zerowright/permissions" in report[check]
