"""The command line as a person uses it, in the test's own process, which spares the imports."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
import structlog

from zerowright.cli.main import main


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
