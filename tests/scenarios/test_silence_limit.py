"""`limits.silence_minutes` stops an agent that hangs, but not one that is waiting for a tool."""

from threading import Event

import pytest

from zerowright.demo.model import AgentScript

LIMITS = {"silence_minutes": 0.05}
ANSWER = {"status": "done", "summary": "So."}


def ask(terminal):
    return terminal("run", "Why?", "--graph", "ask", "--json").json


@pytest.fixture(autouse=True)
def imported_harness(terminal, model):
    """The first agent in a process imports its SDK, which can take longer than the limit used here."""
    model.script(worker=[AgentScript(ANSWER)])
    ask(terminal)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call", [("run_check", {"name": "tests"}), ("shell", {"command": "sleep 4"})], ids=["run_check", "shell"]
)
def test_waiting_for_a_tool_is_not_silence(terminal, fakes, call):
    terminal.commit({".github/zero.yml": "checks: [{name: tests, run: sleep 4}]\n"})
    fakes.configure(limits=LIMITS)
    fakes.model.script(worker=[AgentScript(ANSWER, calls=[call])])

    assert ask(terminal)["summary"] == "So."


@pytest.mark.slow
def test_a_model_request_that_hangs_after_a_tool_call_is_silence(terminal, fakes):
    fakes.configure(limits=LIMITS)
    hanging = AgentScript(ANSWER, commands=["true"], gate=Event())
    fakes.model.script(worker=[hanging])

    assert "limits.silence_minutes" in ask(terminal)["summary"]
    assert hanging.reached.is_set()
