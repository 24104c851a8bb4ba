import os
from dataclasses import replace
from pathlib import Path

import pytest

from zerowright.demo import shop
from zerowright.demo.model import approve

IMAGE = os.environ.get("ZERO_TEST_IMAGE")


@pytest.fixture
def run_with(terminal, fakes, model):
    """Makes a verified run, and gives what the worker's command printed, and the receipt."""

    def run(sandbox, command, *flags):
        fakes.configure(sandbox=sandbox)
        model.script(worker=[replace(shop.correct, commands=[command])], reviewer=[approve])
        done = terminal("run", shop.TITLE, *flags)
        assert done.code == 0, done.out + done.err
        assert "proven" in done.out
        return model.conversations[0].tool_results[-1], " ".join(done.out.split())

    return run


def test_the_receipt_says_when_nothing_was_sandboxed(run_with, fakes):
    seen, receipt = run_with({"kind": "none"}, "pwd; git status --short")

    assert str(fakes.home / "worktrees") in seen
    assert " M cart.py" in seen
    assert "Nothing was sandboxed" in receipt


def test_the_receipt_says_when_a_preset_mounted_the_operators_credentials(run_with, tmp_path, monkeypatch):
    (home := tmp_path / "operator").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = the operator\n")
    monkeypatch.setenv("HOME", str(home))
    seen, receipt = run_with({"presets": ["git"]}, "cat ~/.gitconfig")

    assert "the operator" in seen
    assert "could read the operator's credentials for `git`" in receipt


@pytest.mark.skipif(not IMAGE, reason="needs ZERO_TEST_IMAGE: see scripts/prepare-containers")
def test_a_whole_run_works_on_podman(run_with, monkeypatch):
    monkeypatch.setenv("CONTAINERS_CONF", str(Path(__file__).parents[1] / "contract/containers.conf"))
    sandbox = {"kind": "podman", "image": IMAGE}
    seen, _ = run_with(sandbox, "echo engine:$container", "--docker")

    assert "engine:podman" in seen
