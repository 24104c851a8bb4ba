from zerowright.demo import shop
from zerowright.demo.model import AgentScript, approve, planned


def test_a_withdrawn_finding_no_longer_blocks_through_its_criterion(terminal, model):
    finding = {"severity": "blocker", "message": "Eleven items pay in full.", "reproduce": "true"}
    mistaken = {"summary": "It is wrong.", "findings": [finding], "criteria": [{"id": "1", "met": False}]}
    model.script(
        planner=[planned("Use >=.", {"id": "1", "text": "Eleven items get the discount."})],
        worker=[shop.correct, AgentScript({"status": "done", "summary": "The reviewer is mistaken."})],
        acceptance=[AgentScript(mistaken), AgentScript({"summary": "I was mistaken.", "findings": []})],
        code=[approve],
    )
    run = terminal("run", shop.TITLE, "--graph", "standard", "--json").json

    assert run["verified"], run["summary"]
    assert model.prompts("review_repair") == []
