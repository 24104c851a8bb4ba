"""`zerowright init`, in a checkout."""

import pytest

from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.evidence.trial import Trial


@pytest.fixture
def policy_file(terminal):
    """The checkout holds nothing but a Makefile, whose `test` passes."""
    terminal.git("rm", "-rq", ".")
    terminal.commit({"Makefile": "test:\n\t@true\n"})
    return terminal.folder / POLICY_PATH


def test_it_tries_what_it_detects_and_writes_a_policy_that_verify_uses(terminal, policy_file):
    result = terminal("init")
    assert result.code == 0, result.err
    assert result.out.startswith("pass  make test: exit 0")
    assert "#   pass  make test" in policy_file.read_text()

    terminal.commit({})
    terminal.commit({"Makefile": "test:\n\t@false\n"})
    verified = terminal("verify", "HEAD^", "--json")
    assert verified.json["grade"] == "failed"
    assert "detected" not in verified.out


def test_only_force_replaces_a_file_and_a_failure_is_shown(terminal, policy_file):
    terminal.commit({POLICY_PATH: "not: [valid", "Makefile": "test:\n\t@echo broken; false\n"})
    refused = terminal("init")
    assert (refused.code, policy_file.read_text()) == (2, "not: [valid")
    assert "--force" in refused.err

    forced = terminal("init", "--force")
    assert forced.code == 4
    assert "FAIL  make test" in forced.out
    assert "broken" in forced.out
    assert Policy.parse(policy_file.read_bytes()).checks


def test_nothing_is_written_when_nothing_is_detected(terminal, policy_file):
    terminal.commit({"Makefile": ""})
    result = terminal("init")
    assert (result.code, policy_file.exists()) == (2, False)
    assert "No tests were detected" in result.err


def test_the_file_reads_back_as_the_policy_that_was_tried():
    policy = Policy(
        tools={"python": "3.10", "node": ">=18", "go": "*"},
        install=["a: b # c\nd 'e' \"f\""],
        services=["redis"],
        env={"ON": "true", "EMPTY": "", "PORT": "010"},
        checks=[{"name": "null", "run": "[ -f x ] && naïve", "dir": "web", "paths": ["*.js"]}],
    )
    assert Policy.parse(Trial(policy, "0" * 40, {}).policy_file().encode()) == policy
