import socket
from dataclasses import replace

import pytest

from zerowright.testing import shop
from zerowright.testing.model import approve


def test_an_agent_finds_nothing_that_the_host_holds(terminal, stage, model, tmp_path):
    other_run, hook_ran = stage.home / "worktrees/other/file", tmp_path / "hook-ran"
    other_run.parent.mkdir(parents=True)
    other_run.write_text("another run's work")
    stage.configure(sandbox={"mounts": [str(tmp_path)]})
    (tmp_path / "shown").write_text("in view\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        commands = [
            f"cat {tmp_path}/shown {other_run}; env; echo state:$(ls -A {stage.home}):",
            f"python3 -c 'import urllib.request as web; web.urlopen(\"{url}\", timeout=1)'",
            f"git config core.fsmonitor 'touch {hook_ran}'",
        ]
        model.script(worker=[replace(shop.correct, commands=commands)], reviewer=[approve])
        assert terminal("run", shop.TITLE).code == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    seen = "\n".join(result for talk in model.conversations for result in talk.tool_results)
    for expected in ("in view", "state::", "Connection refused", "Read-only file system"):
        assert expected in seen
    assert model.key not in seen
    assert "another run's work" not in seen
    assert not hook_ran.exists()
