import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest

from zerowright.demo import shop
from zerowright.demo.model import approve


def test_an_agent_cannot_reach_the_hosts_key_state_ports_or_git_config(terminal, fakes, model, tmp_path):
    other_run, hook_ran = fakes.home / "worktrees/other/file", tmp_path / "hook-ran"
    other_run.parent.mkdir(parents=True)
    other_run.write_text("another run's work")
    fakes.configure(sandbox={"mounts": [str(tmp_path)]})
    (tmp_path / "shown").write_text("in view\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        commands = [
            f"cat {tmp_path}/shown {other_run}; env; echo state:$(ls -A {fakes.home}):",
            f"python3 -c 'import urllib.request as web; web.urlopen(\"{url}\", timeout=1)'",
            f"git config core.fsmonitor 'touch {hook_ran}'",
        ]
        model.script(worker=[replace(shop.correct, commands=commands)], reviewer=[approve])
        assert terminal("run", shop.TITLE).code == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    seen = "\n".join(result for each in model.conversations for result in each.tool_results)
    for expected in ("in view", "state::", "Connection refused", "Read-only file system"):
        assert expected in seen
    assert model.key not in seen
    assert "another run's work" not in seen
    assert not hook_ran.exists()


@pytest.mark.parametrize("as_file", [True, False], ids=["file", "environment"])
def test_an_agent_cannot_read_the_apps_key_or_leave_a_process(
    fakes, repo, model, bot, tmp_path, monkeypatch, as_file
):
    key, key_file, sleeper = fakes.github.private_key, tmp_path / "app.pem", uuid4().hex
    if as_file:
        key_file.write_text(key)
        monkeypatch.delenv("ZERO_PRIVATE_KEY")
        monkeypatch.setenv("ZERO_PRIVATE_KEY_PATH", str(key_file))
    bot.restart(sandbox={"mounts": [str(tmp_path)]})
    (tmp_path / "shown").write_text("in view\n")
    # Counted within the sandbox, since the redactor would hide a key that was printed.
    places = f"{tmp_path}/shown {key_file} /proc/[0-9]*/environ"
    commands = [
        f"for text in 'in view' 'PRIVATE KEY'; do echo $text: $(cat {places} | grep -ac \"$text\"); done",
        f"setsid sh -c 'touch /tmp/up; sleep 60; : {sleeper}' >/dev/null 2>&1 &\n"
        "until [ -e /tmp/up ]; do sleep 0.01; done; echo detached",
    ]
    model.script(worker=[replace(shop.correct, commands=commands)], reviewer=[approve])
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()

    seen = "\n".join(model.conversations[0].tool_results)
    for expected in ("in view: 1", "PRIVATE KEY: 0", "detached"):
        assert expected in seen
    assert repo.only_pull().check().conclusion == "success"
    assert not any(sleeper.encode() in line for line in command_lines())


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield file.read_bytes()
