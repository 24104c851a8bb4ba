from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.steps import CheckedFinding


def about(function, severity, **fields):
    return CheckedFinding(
        severity=severity,
        path="a.py",
        message=f"The return value of {function} is not checked here",
        **fields,
    )


def test_a_dismissed_finding_settles_only_what_is_alike_and_no_graver():
    precedent = EarlierFindings(dismissed=[about("save", "minor")])
    graver, shown = about("verify", "blocker"), about("send", "minor", script="fails")

    assert precedent.reconcile([about("save()", "minor"), graver, shown], {}, set()) == [graver, shown]
