import json

import pytest

from zerowright.evidence.reports.read import UnreadableReport, read_report


def statuses(tmp_path, text):
    (tmp_path / "report").write_text(text)
    return {test: case.status for test, case in read_report(tmp_path / "report").items()}


def test_jests_json_is_read(tmp_path):
    tests = [
        {"ancestorTitles": ["cart"], "title": word, "status": word}
        for word in ("passed", "failed", "pending")
    ]
    files = [
        {"name": "a.test.js", "status": "failed", "assertionResults": tests},
        {"name": "b.test.js", "status": "failed", "assertionResults": []},
    ]
    assert statuses(tmp_path, json.dumps({"numFailedTestSuites": 2, "testResults": files})) == {
        "a.test.js::cart > passed": "passed",
        "a.test.js::cart > failed": "failed",
        "a.test.js::cart > pending": "skipped",
        "b.test.js": "unloadable",
    }
    with pytest.raises(UnreadableReport, match="jest"):
        statuses(tmp_path, '{"testResults": 1}')


def test_gos_events_are_read_even_when_a_test_kills_the_process(tmp_path):
    actions = [("pass", "TestA"), ("fail", "TestB"), ("skip", "TestC"), ("run", "TestD"), ("fail", "")]
    events = [json.dumps({"Action": action, "Package": "cart", "Test": test}) for action, test in actions]
    assert statuses(tmp_path, "\n".join(["FAIL\tshop [build failed]", *events])) == {
        "shop": "unloadable",
        "cart::TestA": "passed",
        "cart::TestB": "failed",
        "cart::TestC": "skipped",
        "cart::TestD": "failed",
    }


def test_cargos_text_is_read_without_line_numbers(tmp_path):
    results = ["a::b - should panic ... ok", "c ... ignored, slow", "src/lib.rs - total (line 3) ... FAILED"]
    assert statuses(tmp_path, "\ntest ".join(["\nrunning 3 tests", *results])) == {
        "a::b": "passed",
        "c": "skipped",
        "src/lib.rs - total": "failed",
    }
