"""Runs the `zerowright` command: in the test's own process, or in the background as a process of its own."""

import json
import logging
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
import structlog
from running_bot import wait_until

from zerowright.cli.main import main

APP_VARIABLES = re.compile("ZERO_(APP|PRIVATE|WEBHOOK|CLIENT|GITHUB)_")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Terminal:
    """Call it with a command's arguments. It runs in this process, which saves the time for imports."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder = folder
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        # A bot in the same process would log to this terminal's standard output.
        structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["zerowright", *arguments])
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *self._capsys.readouterr())

    def git(self, *arguments):
        identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "A change")
        return self.git("rev-parse", "HEAD")


def reset_logging():
    """Removes the log handlers that a command set up. They write to a stream that closes with the test."""
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    logging.getLogger("dbos").handlers = []
    structlog.reset_defaults()


@contextmanager
def background_command(output, environ, *arguments):
    """Yields a function that waits for the command to print a match. It must exit with 0 on SIGTERM."""

    def printed(pattern):
        found = wait_until(lambda: re.search(pattern, output.read_text()) or process.poll() is not None)
        assert found is not True, output.read_text()
        return found[0]

    command = [sys.executable, "-m", "zerowright", *arguments]
    with (
        output.open("w") as file,
        subprocess.Popen(command, env=environ, stdout=file, stderr=file) as process,
    ):
        try:
            yield printed
        finally:
            process.terminate()
    assert process.returncode == 0, output.read_text()


def without_app(environ):
    return {name: value for name, value in environ.items() if not APP_VARIABLES.match(name)}
