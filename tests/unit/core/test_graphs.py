import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from run_builders import graded, node
from run_builders import play as play_run

from zerowright.core.config.policy import Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading, mermaid
from zerowright.core.graphs.nodes import FAULTS, ChecksNode, DeliverNode, ReviewerNode, writes
from zerowright.core.runs.decide import Halt, as_item, decide
from zerowright.core.runs.steps import Answered, Resumed, Step
from zerowright.engine.runs.graph_sources import built_in

END = {"kind": "end"}
WORKER = {"kind": "agent", "next": {"changed": "checks", "unchanged": "done"}}
CHECKS = {"kind": "checks", "next": {"passed": "reviewer", "failed": "worker"}}
REVIEWER = {"kind": "reviewer", "next": {"approved": "deliver", "rejected": "worker"}}
DELIVER = {"kind": "deliver", "next": {"delivered": "done"}}
VALID = {"worker": WORKER, "checks": CHECKS, "reviewer": REVIEWER, "deliver": DELIVER, "done": END}


def load(nodes, **others):
    graphs = {"mine": nodes, **others}
    texts = {name: json.dumps({"start": next(iter(each)), "nodes": each}) for name, each in graphs.items()}
    return loading.load_workflow(
        "mine", {name: loading.GraphSource(f"{name}.yml", text.encode) for name, text in texts.items()}
    )


def routed(node, **edges):
    return node | {"next": node.get("next", {}) | edges}


def group(*branches, **keys):
    return {
        "kind": "parallel",
        "branches": branches,
        "next": {"passed": "deliver", "failed": "worker"},
        **keys,
    }


def calls(name):
    return {"call": {"kind": "subgraph", "graph": name, "next": {"done": "done"}}, "done": END}


def choice(when):
    return {"kind": "choice", "cases": [{"when": when, "next": "reviewer"}], "otherwise": "deliver"}


PROBLEMS = {
    "`worker`: `levle` is not a known key. Did you mean `level`": {"worker": WORKER | {"levle": "small"}},
    "`checks`: `kind` is missing or unknown. Did you mean `checks`": {"checks": {"kind": "check"}},
    "`checks`: there is no node `reviewr`. Did you mean `reviewer`": {
        "checks": routed(CHECKS, passed="reviewr")
    },
    "`spare`: it is unreachable": {"spare": END},
    "`checks`: the outcome `failed` is unhandled": {"checks": CHECKS | {"next": {"passed": "reviewer"}}},
    "`reviewer`: it has no outcome `timeuot`": {"reviewer": routed(REVIEWER, timeuot="done")},
    "`reviewer`: the cycle reviewer → reviewer has no bound": {
        "reviewer": routed(REVIEWER, crash="reviewer")
    },
    "the cycle .* has no bound. Give": {"worker": routed(WORKER, exhausted="checks")},
    "`reviewer`: `a` is a writer": {
        "reviewer": group("a", "b"),
        "a": {"kind": "agent"},
        "b": {"kind": "agent"},
    },
    "`reviewer`: `b` is a writer": {"reviewer": group("b"), "b": {"kind": "attempts"}},
    "`worker`: `attempts` must be a number from 1": {"worker": WORKER | {"kind": "attempts", "attempts": 0}},
    "`deliver`: on the path worker → deliver, .* without evidence and review": {
        "worker": {"kind": "attempts", "next": {"changed": "deliver", "unchanged": "checks"}}
    },
    "`a`: it is a branch of `reviewer`": {"reviewer": group("a"), "a": REVIEWER},
    "`reviewer`: it needs 2 of 1": {"reviewer": group("a", need=2), "a": {"kind": "reviewer"}},
    "`if`: `1 \\+` is not valid CEL": {"checks": routed(CHECKS, passed="if"), "if": choice("1 +")},
    "`deliver`: on the path worker → checks → if → deliver, .* without review": {
        "checks": routed(CHECKS, passed="if"),
        "if": choice("true"),
    },
    "`deliver`: .* reviewer → deliver, .* without review": {"reviewer": routed(REVIEWER, timeout="deliver")},
    "`deliver`: .* polish → deliver, .* without evidence and review": {
        "reviewer": routed(REVIEWER, approved="polish"),
        "polish": routed(WORKER, changed="deliver"),
    },
    "`deliver`: .* deliver → reviewer → deliver, .* without evidence after": {
        "deliver": routed(DELIVER, moved="reviewer") | {"max_visits": 2}
    },
    "`deliver`: .* without review after": {
        "reviewer": group("a", "b", need="any"),
        "a": {"kind": "reviewer"},
        "b": {"kind": "checks"},
    },
}


@pytest.mark.parametrize("message", PROBLEMS)
def test_a_problem_is_named_with_its_file_node_and_fix(message):
    with pytest.raises(ConfigError, match=f"^mine.yml, node .*{message}"):
        load(VALID | PROBLEMS[message])


def test_sub_graphs_nest_five_deep_and_no_deeper():
    def nested(depth):
        return load(
            calls("g1"), **{f"g{n}": calls(f"g{n + 1}") if n < depth else VALID for n in range(1, depth + 1)}
        )

    assert len(nested(5).graphs) == 6
    for too_deep in (lambda: nested(6), lambda: load(calls("mine"))):
        with pytest.raises(ConfigError, match="node `call`: sub-graphs nest more than 5 deep"):
            too_deep()
    with pytest.raises(ConfigError, match=r"there is no graph `mien`. Did you mean `mine`"):
        load(calls("mien"))


def test_an_edit_inside_a_sub_graph_must_be_verified_too():
    outer = {
        "call": {"kind": "subgraph", "graph": "edit", "next": {"done": "deliver"}},
        "deliver": DELIVER,
        "done": END,
    }
    with pytest.raises(ConfigError, match="without evidence and review"):
        load(outer, edit={"worker": routed(WORKER, changed="done"), "done": END})


def test_a_graph_loads_alike_with_a_bom_crlf_and_comments():
    clean = built_in()["simple"].read().decode()
    saved = (
        ("# Ours\n" + clean.replace("kind: attempts", "kind: Attempts  # why"))
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )

    assert loading.load_workflow(
        "simple", {"simple": loading.GraphSource("f", lambda: saved)}
    ) == loading.load_workflow("simple", built_in())


def test_a_nodes_name_is_never_mermaid_syntax():
    picture = mermaid.draw(load({'end"]; click': END}).root, current=['end"]; click'])

    assert '  n0(["end#34;#93;#59; click"]):::current' in picture.splitlines()


def play(workflow, outcome_of, resumes=0):
    """Runs a graph until it halts, and gives the visits that it made and the last decision."""
    steps, visits, commit = [], [], 0
    for _ in range(2_000):
        decision = decide(workflow, 5, steps, {"local": False})
        if isinstance(halt := decision.next, Halt):
            if not resumes or halt.problem:
                return visits, decision
            resumes -= 1
            steps.append(
                Step(
                    address=halt.address,
                    node="",
                    outcome="approved",
                    result=Resumed(by=""),
                    commit=str(commit),
                )
            )
            continue
        for visit in decision.next:
            assert visit.ref.address not in [step.address for step in steps], "a finished node ran again"
            outcome = outcome_of(visit)
            commit += writes(visit.node) or outcome == "moved"
            visits.append((visit, outcome, commit))
            result = Answered(summary="")
            steps.append(
                Step(
                    address=visit.ref.address,
                    node=visit.ref.label,
                    outcome=outcome,
                    result=result,
                    commit=str(commit),
                )
            )
    raise AssertionError("it never halted")


def test_a_resumed_group_runs_only_the_branch_that_gave_no_answer():
    workflow = load(
        VALID | {"reviewer": group("a", "b"), "a": {"kind": "reviewer"}, "b": {"kind": "reviewer"}}
    )
    faults = ["limit"]
    visits, decision = play(
        workflow,
        lambda visit: faults.pop() if visit.ref.name == "b" and faults else visit.node.outcomes[0],
        resumes=1,
    )

    assert [visit.ref.name for visit, *_ in visits] == ["worker", "checks", "a", "b", "b", "deliver"]
    assert (decision.next.state, decision.review_missing) == ("done", False)


def test_attempts_compete_until_their_node_has_a_change_and_then_one_worker_repairs_it():
    outcomes = iter(["blocked"] * 3 + ["crash", "changed", "changed", "failed", "changed", "passed", "crash"])
    workflow = load(VALID | {"worker": WORKER | {"kind": "attempts", "attempts": ["a", "b"]}})
    visits, _ = play(workflow, lambda visit: next(outcomes), resumes=1)

    contest = [("worker[1]", "a"), ("worker[2]", "b"), ("worker", "")]
    repair = [("checks", ""), ("worker", ""), ("checks", ""), ("reviewer", "")]
    assert [(visit.ref.label, visit.ref.runtime) for visit, *_ in visits] == contest * 2 + repair


def test_an_expression_that_cannot_be_evaluated_ends_the_run_with_its_node():
    workflow = load(
        {
            "if": {"kind": "choice", "cases": [{"when": "task.size", "next": "done"}], "otherwise": "done"},
            "done": END,
        }
    )

    assert "Graph `mine`, node `if`: `task.size` cannot be evaluated" in play(workflow, None)[1].next.problem


def test_a_key_of_roles_that_no_graph_can_use_is_named():
    policy = Policy.parse(b"roles: {Worker: a, skeptic: a, reveiwer: a, checks: a}")
    sources = {"broken": loading.GraphSource("broken.yml", lambda: b"[")} | built_in()

    misspelt, no_agent = loading.ignored_roles(policy, sources)

    assert ("`roles.reveiwer`" in misspelt.what, misspelt.fix) == (True, "Did you mean `reviewer`?")
    assert "`roles.checks`" in no_agent.what


def test_expressions_work_on_a_change_whose_file_name_is_not_utf8():
    nodes = {
        "checks": node("checks", passed="parts", failed="done"),
        "parts": node("map", {"over": "change.parts", "each": "reviewer"}, passed="done"),
        "reviewer": node("reviewer"),
    }
    checked, part = graded(), ["caf\udce9.py"]
    checked["result"] = checked["result"].model_copy(update={"parts": [part]})

    (visit,) = play_run(checked, nodes=nodes).decision.next

    assert visit.ref.item == as_item(part)


@st.composite
def graphs(draw):
    """Edges mostly lead forward, so that many are valid, and go back wherever that is bounded."""
    size = draw(st.integers(1, 7))
    nodes = {}
    for index in range(size):
        kinds = ["agent", "attempts", "checks", "reviewer", "parallel", "map", "wait", "subgraph", "deliver"]
        kind = draw(st.sampled_from(kinds))
        node = {"kind": kind, "max_visits": draw(st.sampled_from([None, 1, 3]))}
        if kind in ("parallel", "map"):
            nodes[f"b{index}"] = {"kind": "reviewer"}
            node |= (
                {"branches": [f"b{index}"]}
                if kind == "parallel"
                else {"over": "[1, 2]", "each": f"b{index}", "need": "any"}
            )
        node |= {"subgraph": {"graph": "inner"}, "attempts": {"attempts": 2}}.get(kind, {})
        parsed = loading._KINDS[kind].model_validate(node)
        first, *others = [
            *parsed.outcomes,
            *(each for each in parsed.optional_outcomes if draw(st.booleans())),
        ]
        may_loop = node["max_visits"] or kind in ("agent", "attempts", "wait")
        targets = {
            each: draw(st.integers(0 if may_loop and each != "exhausted" else index + 1, size))
            for each in others
        }
        nodes[f"n{index}"] = node | {
            "next": {each: f"n{to}" for each, to in {first: index + 1, **targets}.items()}
        }
    nodes[f"n{size}"] = {"kind": "end", "state": draw(st.sampled_from(["done", "failed"]))}
    return {"n0": nodes["n0"], **nodes}


def assert_halts_and_delivers_only_what_was_judged(workflow, data):
    def any_outcome(visit):
        node = visit.node
        optional = [
            each for each in node.optional_outcomes if each in (*FAULTS, "blocked") or each in node.next
        ]
        return data.draw(
            st.sampled_from([*node.outcomes, *(each for each in optional if each != "exhausted")])
        )

    visits, decision = play(workflow, any_outcome, resumes=data.draw(st.integers(0, 2)))
    assert isinstance(decision.next, Halt)
    for index, (visit, outcome, commit) in enumerate(visits):
        if isinstance(visit.node, DeliverNode) and (delivered := commit - (outcome == "moved")):
            judges = {
                type(each.node) for each, said, at in visits[:index] if at == delivered and said not in FAULTS
            }
            assert {ChecksNode, ReviewerNode} <= judges


@settings(max_examples=150)
@given(graphs(), st.data())
def test_decide_ends_on_every_valid_graph(nodes, data):
    try:
        workflow = load(nodes, inner=VALID)
    except ConfigError:
        assume(False)
    assert_halts_and_delivers_only_what_was_judged(workflow, data)


BUILT_IN = {name: loading.load_workflow(name, built_in()) for name in built_in()}


@given(st.sampled_from(sorted(BUILT_IN)), st.data())
def test_decide_ends_on_every_built_in_graph(name, data):
    assert_halts_and_delivers_only_what_was_judged(BUILT_IN[name], data)
