from dataclasses import replace
from threading import Event

import pytest
from manual import examples
from running_bot import status_comment

from zerowright.core.runs.steps import CheckedFinding
from zerowright.demo import shop
from zerowright.demo.model import AgentScript, approve, blocker, change, classified, meets, planned, verdict
from zerowright.demo.shop import correct, too_narrow

plan = planned(
    "Use `>=` in cart.py.",
    {"id": 1, "text": "Ten items get the discount"},
    {"id": 2, "text": "Eleven keep it", "priority": "should"},
    {"id": 3, "text": "It reads well", "priority": "NICE"},
)


def approve_with_criteria(**met):
    return meets(approve, **{name.removeprefix("c"): value for name, value in met.items()})


agree = approve_with_criteria(c1=True)


def node_names(model):
    return " ".join(conversation.node for conversation in model.conversations).replace(
        "code acceptance", "acceptance code"
    )


@pytest.mark.parametrize(
    ("complexity", "kind", "nodes"),
    [
        ("CRITICAL", "INQUIRY", "worker"),
        ("SIMPLE", "DEBUG", "investigator fixer tester"),
        ("CRITICAL", "DEBUG", "investigator fixer tester security"),
        ("TRIVIAL", "DEBUG", "worker"),
        ("SIMPLE", "TASK", "worker reviewer"),
        ("STANDARD", "TASK", "planner worker acceptance code"),
    ],
)
@pytest.mark.slow
def test_the_conductors_classification_selects_the_graph(terminal, model, complexity, kind, nodes):
    model.script(
        conductor=[classified(complexity, kind)], planner=[plan], worker=[correct], reviewer=[agree] * 2
    )
    done = terminal("run", shop.TITLE, "--graph", "auto", "--json")

    assert (done.code, node_names(model)) == (0, f"conductor {nodes}")
    changes = kind != "INQUIRY"
    assert (done.json["grade"], bool(done.json["branch"])) == ("proven" if changes else None, changes)
    assert done.json["summary"] == correct.answer["summary"]


@pytest.mark.slow
def test_an_uncertain_task_goes_to_the_senior_model_and_a_trivial_pull_is_still_reviewed(repo, model, bot):
    bot.restart(runtimes={"default": {"models": {"small": "s", "standard": "m", "senior": "l"}}})
    model.script(
        conductor=[classified("UNCERTAIN"), classified("TRIVIAL")], worker=[correct], reviewer=[approve]
    )
    issue = repo.open_issue(shop.TITLE).label("Zero:Auto").label("zero")
    bot.wait_until_idle()

    used = [(each.node, each.model) for each in model.conversations]
    assert used == [("conductor", "s"), ("senior_conductor", "l"), ("worker", "m"), ("reviewer", "m")]
    assert "```mermaid\nflowchart TD" in status_comment(issue)
    assert '["publish"]:::current' in status_comment(issue)


@pytest.mark.slow
def test_a_critical_change_is_audited_only_after_its_reviews_pass(repo, model, bot):
    both = Event()
    acceptance, code = replace(approve_with_criteria(c1=False), gate=both), replace(agree, gate=both)
    model.script(planner=[plan], worker=[too_narrow, correct], security=[agree], tester=[agree])
    model.script(acceptance=[acceptance, approve_with_criteria(c1=True, c2=False)], code=[code, agree])
    repo.open_issue(shop.TITLE).label("zero:critical").label("zero")
    assert acceptance.reached.wait(60)
    assert code.reached.wait(60)
    both.set()
    bot.wait_until_idle()

    assert node_names(model).startswith("planner worker acceptance code review_repair acceptance code ")
    assert model.unused == []
    assert "This criterion is not met: Ten items" in model.prompts("review_repair")[0]
    assert "Use `>=`" in model.prompts("worker")[0]
    assert "Use `>=`" not in model.prompts("code")[0]
    body = repo.only_pull().body
    rows = ("discount | MUST | met", "keep it | SHOULD | not met", "reads well | NICE | not checked")
    assert all(row in body for row in rows)
    assert bot.run.verified


def test_a_repair_that_returns_to_an_earlier_tree_ends_the_run(terminal, model):
    trees = [change({"notes.txt": text}) for text in ("a", "b", "a")]
    model.script(worker=trees, reviewer=[blocker("No."), blocker("Worse.")])
    done = terminal("run", shop.TITLE, "--json")

    assert (done.code, done.json["state"]) == (4, "failed")
    assert "the agent did not fix that" in done.json["summary"]


@pytest.mark.slow
def test_ask_answers_and_plan_waits_for_a_person(repo, model, bot):
    model.script(worker=[change({"cart.py": "scribble"}, summary="See `cart.py:3`."), correct])
    model.script(planner=[planned("First idea."), plan], reviewer=[agree] * 2)
    issue = repo.open_issue(shop.TITLE)
    for words in ("/zero ask where is the discount?", "/zero plan", "/zero resume keep it small"):
        issue.comment(words)
        bot.wait_until_idle()

    answer, waiting, _ = (comment.body for comment in issue.bot_comments)
    assert "See `cart.py:3`." in answer
    assert "MUST: Ten items get the discount" in waiting
    assert all(words in model.prompts("planner")[1] for words in ("First idea.", "keep it small"))
    assert repo.branches == ["trunk"]

    issue.comment("/zero approve")
    bot.wait_until_idle()
    assert repo.only_pull().check().conclusion == "success"


@pytest.mark.slow
def test_a_deep_review_splits_the_change_and_drops_what_is_disproved(repo, model, bot):
    repo.commit({"a.txt": "alpha\n" * 700, "b.txt": "beta\n" * 700}, branch="large")
    pull = repo.open_pull("large")
    false = {"severity": "blocker", "message": "Imagined.", "path": "a.txt", "line": 1}
    true = {"severity": "minor", "message": "Real.", "path": "b.txt", "line": 1}
    model.script(correctness=[approve] * 2, security=[verdict(false)], tests=[verdict(true)])
    model.script(
        skeptic=[
            replace(
                approve,
                answer=approve.answer | {"criteria": [{"id": CheckedFinding(**false).key, "met": True}]},
            )
        ]
    )
    pull.comment("/zero review DEEP: the locking")
    bot.wait_until_idle()

    assert sorted(("+alpha" in each, "+beta" in each) for each in model.prompts("correctness")) == [
        (False, True),
        (True, False),
    ]
    assert "\nthe locking\n" in model.prompts("security")[0]
    assert [comment.path for comment in pull.review_comments] == ["b.txt"]
    assert "Imagined." in pull.reviews[0].body.split("turned out to be wrong")[1]
    assert pull.check().conclusion == "success"


@pytest.mark.slow
def test_the_manuals_graph_runs_from_the_default_branch(repo, model, bot):
    repo.commit({".github/zero/careful.yml": dict(examples())[".github/zero/careful.yml"]})
    model.script(
        worker=[change({"migrations/1.sql": "SELECT 1;\n"})], expert=[approve, blocker("Locks."), approve]
    )
    repo.open_issue("Add a migration").label("zero:careful").label("zero")
    bot.wait_until_idle()

    assert "must be reversible" in model.prompts("worker")[0]
    assert sum("```\nrolling back\n```" in prompt for prompt in model.prompts("expert")) == 1
    assert "no blocker and 1 minor finding" in repo.only_pull().reviews[0].body
    assert bot.run.verified


def test_a_graph_from_a_file_can_route_a_models_refusal_to_another_node(terminal, model):
    (terminal.folder / "twice.yml").write_text(
        "start: first try\nnodes:\n"
        "  first try: {kind: agent, read_only: true, next: {answered: done, refusal: again}}\n"
        "  again: {kind: subgraph, graph: ask, next: {done: done}}\n"
        "  done: {kind: end}\n"
    )
    model.script(worker=[AgentScript("No.", refused=True), change({}, summary="Forty-two.")])

    assert terminal("run", "Why?", "--graph", "twice.yml", "--json").json["summary"] == "Forty-two."


def test_graphs_and_agents_can_be_inspected(terminal):
    assert terminal("graphs", "validate").code == 0
    assert "flowchart TD" in terminal("graphs", "show", "critical").out
    assert {"node": "security", "role": "reviewer", "level": "senior"}.items() <= next(
        row for row in terminal("agents", "--json").json if row["node"] == "security"
    ).items()

    terminal.commit({".github/zero/Mine.yaml": "start: a\nnodes: {b: {kind: end}}"})
    assert "mine" in [row["name"] for row in terminal("graphs", "list", "--json").json]
    invalid = terminal("graphs", "validate")
    assert invalid.code == 2
    assert ".github/zero/Mine.yaml, node `a`: `start` names no node" in invalid.err
    assert "Did you mean `simple`" in terminal("run", "x", "--graph", "simpel").err
