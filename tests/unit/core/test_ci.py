import pytest

from zerowright.core.ci import CiResult, ci_status

ok, bad, busy = (CiResult("test", outcome) for outcome in ("passed", "failed", "pending"))
other = CiResult("docs", "pending")


@pytest.mark.parametrize(
    ("head", "base", "required", "waited", "state"),
    [
        ([], [], [], 29, "waiting"),
        ([], [], [], 30, "green"),
        ([], [ok], [], 599, "waiting"),
        ([], [ok], [], 600, "overdue"),
        ([ok], [ok], [], 29, "waiting"),
        ([ok], [ok], [], 30, "green"),
        ([ok, other], [], [], 30, "waiting"),
        ([ok, other], [], ["test"], 0, "green"),
        ([ok], [], ["test", "late"], 599, "waiting"),
        ([busy], [], ["test"], 600, "overdue"),
        ([bad, other], [ok], [], 30, "waiting"),
        ([bad, other], [ok], [], 600, "broken"),
        ([bad], [ok], ["test", "after test"], 0, "broken"),
        ([bad], [busy], [], 0, "waiting"),
        ([bad], [bad], [], 0, "broken on base"),
        ([bad, CiResult("docs", "failed")], [bad], [], 0, "broken"),
    ],
)
def test_ci_is_green_only_once_every_expected_check_has_passed(head, base, required, waited, state):
    assert ci_status(head, base, required, waited, grace=30, deadline=600).state == state
