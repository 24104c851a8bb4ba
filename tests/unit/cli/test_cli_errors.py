import signal
from pathlib import Path

import pytest
from werkzeug import Request, Response

from zerowright.cli.files import read_file
from zerowright.cli.runs import export, lookup
from zerowright.cli.runs.remote import RemoteRuns
from zerowright.cli.settings import Settings
from zerowright.cli.signals import interruptions, unwinding_on_signals
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.demo.server import serving


@pytest.mark.parametrize(("at_start", "by"), [(signal.SIG_DFL, "SIGHUP"), (signal.SIG_IGN, None)])
def test_a_hangup_stops_a_run_unless_it_is_under_nohup(at_start, by):
    before = signal.signal(signal.SIGHUP, at_start)
    try:
        with unwinding_on_signals(), interruptions() as interrupted:
            signal.raise_signal(signal.SIGHUP)
        assert (interrupted.by, signal.getsignal(signal.SIGHUP)) == (by, at_start)
    finally:
        signal.signal(signal.SIGHUP, before)


def test_the_home_folder_of_an_unknown_user_is_named(tmp_path):
    message = "`~no-such-user` is no user's home folder"
    with pytest.raises(ConfigError, match=message):
        read_file(Path("~no-such-user/task.md"), "the file's name", 100)
    (tmp_path / "config.yml").write_text("sandbox: {mounts: [~no-such-user/tools]}")
    with pytest.raises(ConfigError, match=message):
        Settings(config=tmp_path / "config.yml").read_config()


def test_a_target_that_is_not_this_version_of_zerowright_is_named():
    replies = {
        "redirects to https://zero.example. ": Response(
            status=308, headers={"Location": "https://zero.example/api/runs"}
        ),
        r"No Zerowright answers .*\(200\)": Response('{"status": "up"}'),
        r"No Zerowright answers .*\(404\)": Response("[]", 404),
        r"No Zerowright answers .*\(502\)": Response("<h1>Bad gateway</h1>", 502),
        "a newer Zerowright": Response('{"runs": [{"record": {"state": "new"}}]}'),
    }
    unsent = iter(replies.values())
    with serving(Request.application(lambda _request: next(unsent))) as url:
        for message in replies:
            with pytest.raises(ZerowrightError, match=message):
                RemoteRuns(url, "token", Redactor()).newest(1)
    with pytest.raises(ConfigError, match="starts with https://"):
        lookup.remote("zero.example")


def test_a_failed_export_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), export._new_file(tmp_path / "trace.jsonl"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
