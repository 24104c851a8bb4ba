import json
import os
import shutil
import sys

import pytest

from zerowright.cli import providers
from zerowright.cli.config_file import set_value
from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError

WRITTEN = """\
# Ours.
runtimes:
  default:
    harness: pi
    model: 'small'

# Agreed with finance.
limits:
  rounds: 3 # Enough.

# The end.
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    """The operator's file, not yet written, on a machine with a `claude` that works and a broken `pi`."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "bwrap").symlink_to(shutil.which("bwrap"))
    (programs / "sh").symlink_to(shutil.which("sh"))
    for name, script in {
        "claude": '[ "$PWD" = /workspace ] && echo "2.1.0 (Claude)"',
        "pi": "exit 127",
    }.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("ZERO_HOME", str(tmp_path / "state" / "home"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-value")
    return Settings.load().config_path


def default():
    return Settings.load().read_config().runtimes["default"]


def test_providers_says_what_starts_in_the_sandbox_and_what_has_a_key(file, capsys, monkeypatch):
    providers.show(as_json=True)
    rows = {row["name"]: row for row in json.loads(capsys.readouterr().out)}

    assert [name for name, row in rows.items() if row["installed"]] == ["builtin", "claude"]
    assert [name for name, row in rows.items() if row["default"]] == ["builtin"]
    assert [rows["claude"][key] for key in ("version", "resolves", "problem")] == ["2.1.0", True, None]
    assert "does not start in the sandbox" in rows["pi"]["problem"]
    assert not rows["codex"]["resolves"]
    assert "not installed" in rows["codex"]["problem"]

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    providers.show(as_json=False)
    assert "\nclaude: No model key is set." in capsys.readouterr().out


def test_the_default_is_a_harness_or_a_copy_of_a_runtime(file, capsys):
    providers.set_default("Codex")
    assert default().harness == "codex"
    assert "not installed" in capsys.readouterr().out

    set_value(file, "runtimes.mine", {"harness": "command", "command": ["sh"]})
    providers.set_default("mine")
    providers.show(as_json=False)
    out = capsys.readouterr().out
    assert 'It was {"harness": "codex"}' in out
    assert ["default", "command", "yes", "yes"] in [line.split()[:4] for line in out.splitlines()]
    with pytest.raises(ConfigError, match="Did you mean `claude`"):
        providers.set_default("claud")


def test_without_a_terminal_the_welcome_prints_the_command_that_sets_a_default(file, capsys):
    assert providers.welcome()
    out = capsys.readouterr().out
    assert "Keys found: ANTHROPIC_API_KEY\n" in out
    assert "zerowright providers set-default claude" in out
    assert not file.exists()


def test_on_a_terminal_the_welcome_saves_a_default_and_is_not_shown_again(file, monkeypatch):
    keyboard, line = os.openpty()
    os.write(keyboard, b"what?\nClaude\n")
    with os.fdopen(line) as stdin, os.fdopen(os.dup(line), "w") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        assert providers.welcome()
    os.close(keyboard)
    assert default().harness == "claude"
    assert not providers.welcome()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("limits.rounds", 4, "rounds: 3", "rounds: 4"),
        ("limits.run_dollars", 9, "# Enough.\n", "# Enough.\n  run_dollars: 9\n"),
        ("runtimes.default", {"harness": "codex"}, "pi\n    model: 'small'", "codex"),
        ("sandbox.hosts", ["a.example"], "# Enough.\n", "# Enough.\nsandbox:\n  hosts:\n    - a.example\n"),
    ],
)
def test_setting_a_key_changes_nothing_else(tmp_path, newline, key, value, old, new):
    file, link = tmp_path / "config.yml", tmp_path / "link.yml"
    file.write_text(WRITTEN, "utf-8-sig", newline=newline)
    file.chmod(0o640)
    link.symlink_to(file)
    set_value(link, key, value)
    assert file.read_bytes().decode() == WRITTEN.replace(old, new).replace("\n", newline)
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ["# Ours.", "# Ours.\nlimits:\n", "limits:\n  # Ours.\n", "{} # Ours.\n"])
def test_a_file_with_little_but_comments_keeps_them(file, text):
    file.parent.mkdir(parents=True)
    file.write_text(text)
    set_value(file, "limits.rounds", 2)
    assert "# Ours." in file.read_text()
    assert Settings.load().read_config().limits.rounds == 2


@pytest.mark.parametrize("key", ["limits.round", "limits.rounds", "limits.rounds.most", "limits..rounds", ""])
def test_a_bad_setting_leaves_the_file_alone(tmp_path, key):
    file = tmp_path / "config.yml"
    file.write_text(WRITTEN)
    with pytest.raises(ConfigError):
        set_value(file, key, 0)
    assert (file.read_text(), list(tmp_path.iterdir())) == (WRITTEN, [file])
