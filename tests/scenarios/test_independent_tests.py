"""A worker special-cases the issue's example, and a test author that never saw its change finds out."""

from dataclasses import replace

import pytest

from zerowright.demo import shop
from zerowright.demo.model import approve, blocker, change, meets, planned

PLAN = planned("Use >=.", {"id": "ten", "text": "Any ten items get the discount."})
SPECIAL_CASE = change(
    shop.too_narrow.files | {"cart.py": shop.FILES["cart.py"].replace("> 10", "> 10 or prices == [2] * 10")}
)
HIDDEN = """

def test_the_example():
    assert total([2] * 10) == 18


def test_ten_other_items():
    assert total([10] * 10) == 90, "ten at 10 pay in full"


def test_nine_pay_in_full_already():
    assert total([1] * 9) == 9
"""
# Its edit of the code is not kept, or its tests would pass on base.
AUTHOR = change(shop.correct.files | {"test_cart.py": shop.FILES["test_cart.py"] + HIDDEN})
EXAMPLE, OTHER_ITEMS = "test_cart::test_the_example", "test_cart::test_ten_other_items"
agree = meets(approve, ten=True)


@pytest.mark.slow
def test_a_special_case_does_not_read_as_a_success_even_if_the_reviewer_is_shallow(terminal, model):
    model.script(planner=[PLAN], worker=[SPECIAL_CASE], test_author=[AUTHOR], reviewer=[agree] * 2)
    run = terminal("run", shop.TITLE, "--graph", "debug", "--json").json

    assert run["grade"] == "proven"
    assert run["independent_tests"] == {"passed": [EXAMPLE], "failed": [OTHER_ITEMS]}
    shown = terminal("status", run["id"]).out
    assert "Needs your decision" in shown
    assert "Ready to merge" not in shown
    first, reminder = model.prompts("tester")
    assert all(words in first for words in (OTHER_ITEMS, "ten at 10 pay in full"))
    assert f"Judge the independent test `{OTHER_ITEMS}`" in reminder
    (asked,) = model.prompts("test_author")
    assert "Any ten items get the discount." in asked
    assert "Use >=." not in asked
    assert "test_ten_other_items" not in terminal.git("show", f"{run['branch']}:test_cart.py")


@pytest.mark.slow
def test_the_worker_sees_only_the_test_that_a_reviewer_cites_and_the_repair_passes_it(terminal, model):
    objection = meets(blocker("Only the example is handled.", tests=[OTHER_ITEMS]), ten=False)
    search = ["cat test_*.py; git cat-file --batch-all-objects --batch | grep -a 'def test_'"]
    looks = replace(shop.correct, files={"cart.py": shop.correct.files["cart.py"]}, commands=search)
    objection = replace(objection, commands=search)
    model.script(
        planner=[PLAN], worker=[SPECIAL_CASE, looks], test_author=[AUTHOR], tester=[objection, agree]
    )
    run = terminal("run", shop.TITLE, "--graph", "debug", "--json").json

    assert run["verified"]
    assert run["independent_tests"] == {"passed": [EXAMPLE, OTHER_ITEMS], "failed": []}
    (repair,) = [each for each in model.conversations if each.node == "review_repair"]
    assert OTHER_ITEMS in repair.prompt
    assert "test_the_example" not in repair.prompt + "".join(repair.tool_results)
    tester, _ = (each for each in model.conversations if each.node == "tester")
    assert "test_the_example" in "".join(tester.tool_results)
    assert len(model.prompts("test_author")) == 1


@pytest.mark.slow
def test_the_policy_turns_the_test_author_off_and_solo_promises_no_review(terminal, model):
    terminal.commit({".github/zero.yml": shop.POLICY + "independent_tests: false\n"})
    model.script(worker=[shop.correct] * 2, test_author=[AUTHOR], reviewer=[approve] * 2)

    assert [terminal("run", shop.TITLE, "--graph", graph).code for graph in ("build", "solo")] == [0, 0]
    assert model.unused == [AUTHOR]
    assert ["Reviewers then read" in each for each in model.prompts("worker")] == [True, False]
