from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.steps import CheckedFinding


def finding(function, severity, **fields):
    return CheckedFinding(
        severity=severity,
        path="a.py",
        message=f"The return value of {function} is not checked here",
        **fields,
    )


def test_a_dismissed_finding_hides_only_similar_findings_that_are_no_more_severe():
    earlier = EarlierFindings(dismissed=[finding("save", "minor")])
    more_severe, reproduced = finding("verify", "blocker"), finding("send", "minor", script="fails")

    assert earlier.reconcile([finding("save()", "minor"), more_severe, reproduced], {}, set()) == [
        more_severe,
        reproduced,
    ]
