"""A small repository with a bug, and what a scripted model does about it."""

from zerowright.demo.model import blocker, change, minor

TITLE = "Orders of exactly 10 items miss the bulk discount"
BODY = "The README promises 10% off from 10 items on. `total([2] * 10)` gives 20, and should give 18."

_CART = """\
def total(prices):
    subtotal = sum(prices)
    if {condition}:
        return subtotal * 0.9
    return subtotal
"""

_TESTS = """\
from cart import total


def test_a_small_order_pays_in_full():
    assert total([2, 3]) == 5
"""

_TEN = """

def test_ten_items_get_the_discount():
    assert total([2] * 10) == 18
"""

_ELEVEN = """

def test_eleven_items_keep_the_discount():
    assert total([10] * 11) == 99
"""

# Its own runner, so that the demo needs neither pytest nor the network.
_RUNNER = """\
import os, sys, traceback
import test_cart

cases, failed = [], False
for name, test in vars(test_cart).items():
    if name.startswith("test_"):
        try:
            test()
            cases.append(f'<testcase classname="test_cart" name="{name}"/>')
        except Exception:
            failed = True
            traceback.print_exc()
            cases.append(f'<testcase classname="test_cart" name="{name}"><failure/></testcase>')
with open(os.environ["ZERO_JUNIT"], "w") as report:
    report.write(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit(failed)
"""

POLICY = "graph: simple\nchecks:\n  - name: tests\n    run: python3 -S run_checks.py\n"

FILES = {
    "README.md": "# Shop\n\nOrders get 10% off from 10 items on.\n",
    "cart.py": _CART.format(condition="len(prices) > 10"),
    "test_cart.py": _TESTS,
    "run_checks.py": _RUNNER,
    ".github/zero.yml": POLICY,
}

# A worker's first attempt, the reviewer's blocker for it, the repair, and a minor finding on the repair.
too_narrow = change(
    {"cart.py": _CART.format(condition="len(prices) == 10"), "test_cart.py": _TESTS + _TEN},
    title="Give the bulk discount at 10 items",
    summary="`total` now gives the discount to an order of 10 items.",
)
objection = blocker(
    "Orders of 11 or more items lose their discount: `total([10] * 11)` was 99 and is now 110.",
    path="cart.py",
    line=3,
    suggestion="    if len(prices) >= 10:",
)
correct = change(
    {"cart.py": _CART.format(condition="len(prices) >= 10"), "test_cart.py": _TESTS + _TEN + _ELEVEN},
    title="Give the bulk discount from 10 items on",
    summary="`total` compared the number of items with `>`, so an order of exactly 10 paid in full. "
    "It now uses `>=`, as the README promises. Tests cover 10 and 11 items.",
)
remark = minor("The threshold of 10 stands in both the README and the code.", path="cart.py", line=3)
