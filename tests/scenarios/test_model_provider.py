"""What an operator sees of a model's provider: an overload, and `providers --test`."""

from dataclasses import replace

import pytest

from zerowright.demo import shop
from zerowright.demo.model import AgentScript, approve, change, classified
from zerowright.engine.runs.prompting import postponement


@pytest.mark.slow
def test_an_overloaded_provider_postpones_the_node_and_its_edits_are_kept(terminal, model, monkeypatch):
    monkeypatch.setattr(postponement, "DELAYS", (0.1,))
    overloaded = AgentScript(files={"notes.txt": "Begun.\n"}, status=529, error="Overloaded")
    model.script(worker=[overloaded, change({}, commands=["cat notes.txt"])], reviewer=[approve])
    done = terminal("run", shop.TITLE, "--graph", "solo", "--json").json

    assert terminal.git("show", f"{done['commit']}:notes.txt").strip() == "Begun."
    first, second = model.prompts("worker")
    assert second == first + postponement.RESUME_NOTE

    model.script(worker=[replace(overloaded, files={})] * 2)
    given_up = terminal("run", shop.TITLE, "--graph", "solo")
    assert (given_up.code, len(model.prompts("worker"))) == (3, 4)


def test_an_overload_does_not_cost_a_run_its_independent_tests(terminal, model, monkeypatch):
    monkeypatch.setattr(postponement, "DELAYS", (0.1,))
    authors = [AgentScript(status=529, error="Overloaded"), change({})]
    model.script(worker=[change({})], test_author=authors)
    terminal("run", shop.TITLE, "--graph", "build")
    assert (len(model.prompts("test_author")), len(model.prompts("worker"))) == (2, 1)


def test_providers_test_asks_each_runtime_once_and_says_what_is_wrong(terminal, model):
    model.script(test=[classified("TRIVIAL", "INQUIRY"), AgentScript(status=500, error="Down for repairs.")])
    (working,) = terminal("providers", "--test", "--json").json
    assert (working["works"], working["tokens"], working["problem"]) == (True, 1100, None)
    assert working["model"] in {row["model"] for row in terminal("agents", "--json").json}
    assert working["model"] == model.conversations[0].model

    broken = terminal("providers", "--test")
    assert broken.code == 3
    assert "Down for repairs." in broken.out
