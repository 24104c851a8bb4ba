import json
import os
import subprocess
import sys
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CaseStatus
from zerowright.evidence.reports.read import UnreadableReport, read_report


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "junit.xml"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_report(path, **options)

    return read


def test_each_kind_of_result_is_told_apart(read):
    tests = read("""\ufeff<testsuites><testsuite name="pytest">
        <testcase classname="t.a" name="ok"/>
        <testcase classname="t.a" name="bad"><failure message="short">long</failure></testcase>
        <testcase classname="t.a" name="known"><skipped type="pytest.xfail"/></testcase>
        <testcase classname="" name="t.b"><error message="collection failure"/></testcase></testsuite>
        <testcase classname="test" name="todo"><skipped type="todo"/><failure/></testcase>
        <testcase classname="test" name="/workspace/test/c.js"><failure/></testcase>
        <testsuite name="out"><testsuite name="in"><testcase classname="test" name="deep"><skipped/>
        </testcase></testsuite></testsuite>
        <testsuite name="pkg"><testcase name="TestMain"><failure>pkg [build failed]</failure></testcase>
        </testsuite>
        <testcase name="catch2"><skipped message="TEST_CASE tagged with !mayfail"/><failure/></testcase>
        <testcase name="teardown"><skipped/><error/></testcase>
        <testsuite name="ant.ATest"><error type="NoClassDefFoundError"/></testsuite></testsuites>""")
    assert {test: case.status.value for test, case in tests.items()} == {
        "t.a::ok": "passed",
        "t.a::bad": "failed",
        "t.a::known": "excused",
        "t.b": "unloadable",
        "todo": "excused",
        "pkg::TestMain": "unloadable",
        "test/c.js": "unloadable",
        "out::in::deep": "skipped",
        "catch2": "excused",
        "teardown": "failed",
        "ant.ATest": "unloadable",
    }
    assert tests["t.a::bad"].output == "long"


@given(st.lists(st.sampled_from(["system-out", "skipped", "failure", "error"]), min_size=1))
def test_duplicates_keep_the_worst_result_and_their_counts(read, children):
    suite = Element("testsuite")
    for child in children:
        SubElement(SubElement(suite, "testcase", name="same"), child)
    (case,) = read(tostring(suite)).values()
    failures = children.count("failure") + children.count("error")
    assert (case.passes, case.failures) == (children.count("system-out"), failures)
    assert case.status is (
        CaseStatus.FAILED if failures else CaseStatus.SKIPPED if "skipped" in children else CaseStatus.PASSED
    )


@given(st.integers(1, 55))
def test_a_report_that_was_cut_short_is_refused(read, length):
    with pytest.raises(UnreadableReport, match="well-formed"):
        read('<testsuite><testcase name="a"/><testcase name="b"/></testsuite>'[:length])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('<!DOCTYPE a [<!ENTITY x "y">]><testsuite name="&x;"/>', "entities"),
        ("<html/>", "not JUnit"),
        ("<testsuite>" * 200, "nests"),
    ],
)
def test_a_bad_report_is_refused_with_the_reason(read, content, reason):
    with pytest.raises(UnreadableReport, match=reason):
        read(content)


def test_only_a_regular_file_of_bounded_size_is_read(tmp_path):
    (tmp_path / "real").write_text("<testsuite/>")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 50_000_001)
    assert (read_report(tmp_path / "real"), read_report(tmp_path / "absent")) == ({}, None)
    for name, reason in {"link": "regular", "pipe": "regular", "huge": "over 50 MB"}.items():
        with pytest.raises(UnreadableReport, match=reason):
            read_report(tmp_path / name)


@given(st.lists(st.text("ab", min_size=1, max_size=30)), st.integers(1, 60))
def test_an_excerpt_holds_only_whole_lines(lines, limit):
    kept = [line for line in excerpt("\n".join(lines), limit).splitlines() if not line.startswith("[")]
    assert kept == lines[len(lines) - len(kept) :]
    assert len("\n".join(kept)) <= limit


def statuses(tests):
    return {test: case.status.value for test, case in tests.items()}


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ('status="disabled"', "skipped"),
        ('status="notrun" result="suppressed"', "skipped"),
        ('status="run" result="skipped"', "skipped"),
        ('status="Skipped"', "skipped"),
        ('status="fail"', "failed"),
        ('status="run" result="completed"', "passed"),
    ],
)
def test_a_result_in_an_attribute_counts(read, attributes, status):
    assert statuses(read(f'<testsuite><testcase name="a" {attributes}/></testsuite>')) == {"a": status}


COLOURS = ["\x1b[31m", "&#x1B;[0m", "&#27;[1;32m", "\x1b(B"]
NOT_XML = ["\x00", "\x08", "\uffff", "&#8;", "&#x0;", "&#31;", "&#55357;&#56832;", "&#xFFFE;"]


@pytest.mark.parametrize("code", COLOURS + NOT_XML)
def test_colour_codes_and_control_characters_are_dropped(read, code):
    tests = read(
        f'<testsuite><testcase name="a{code}"><failure>1{code}&#10;2</failure></testcase></testsuite>'
    )
    assert (statuses(tests), tests["a"].output) == ({"a": "failed"}, "1\n2")


def test_colour_codes_in_json_are_dropped(read):
    test = {"title": "a", "status": "failed", "failureMessages": ["\x1b[31mwhy"]}
    report = {"testResults": [{"name": "f", "status": "failed", "assertionResults": [test]}]}
    assert read("\ufeff" + json.dumps(report))["f::a"].output == "why"


@pytest.mark.parametrize(
    ("declared", "actual", "name"),
    [
        ("utf-16", "utf-16", "é"),
        ("utf-16", "utf-8", "é"),
        ("UTF8", "utf-8-sig", "é"),
        ("ISO-8859-1", "latin-1", "é"),
        ("Shift_JIS", "shift_jis", "あ"),
        ("punycode", "utf-8", "é"),
    ],
)
def test_a_report_is_read_in_its_real_encoding(read, declared, actual, name):
    report = f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="{name}\b"/></testsuite>'
    assert statuses(read(f"\n{report}".encode(actual))) == {name: "passed"}


@given(st.binary().filter(lambda printed: b"]]>" not in printed))
def test_no_bytes_that_a_test_prints_void_the_report(read, printed):
    report = b'<testsuite><testcase name="a"><system-out><![CDATA[%s]]></system-out></testcase></testsuite>'
    assert statuses(read(report % printed)) == {"a": "passed"}


FAILS, PASSES = '<testcase name="a"><failure>first try</failure></testcase>', '<testcase name="a"/>'
RETRIED = '<testcase name="a"><flakyFailure><stackTrace>first try</stackTrace></flakyFailure></testcase>'


@pytest.mark.parametrize(
    ("cases", "succeeded", "status"),
    [
        (FAILS + FAILS + PASSES, True, "flaky"),
        (RETRIED, True, "flaky"),
        (FAILS + PASSES, False, "failed"),
        (PASSES + FAILS, True, "failed"),
        (RETRIED, False, "passed"),
    ],
)
def test_a_test_that_passed_when_retried_is_flaky_only_if_its_check_succeeded(read, cases, succeeded, status):
    case = read(f"<testsuite>{cases}</testsuite>", succeeded=succeeded)["a"]
    assert (case.status.value, bool(case.failures), case.output) == (status, status == "failed", "first try")


def test_an_empty_failure_shows_what_the_test_printed(read):
    tests = read(
        '<testsuite><testcase name="a"><failure/><system-err>trace</system-err></testcase></testsuite>'
    )
    assert tests["a"].output == "trace"


@pytest.mark.parametrize(
    "report",
    [
        """<TestRun xmlns="urn:trx"><Results><UnitTestResult testName="N.Ok" outcome="Passed"/>
        <UnitTestResult testName="N.Bad" outcome="Failed">
        <Output><Message>why</Message></Output></UnitTestResult>
        <UnitTestResult testName="N.Off" outcome="NotExecuted"/></Results></TestRun>""",
        """<test-run><test-suite><test-case name="Ok" fullname="N.Ok" result="Passed"/>
        <test-case fullname="N.Bad" result="Failed"><failure><message>why</message></failure></test-case>
        <test-case fullname="N.Off" result="Skipped"/></test-suite></test-run>""",
        """<test-results><test-case name="N.Ok" executed="True" success="True"/>
        <test-case name="N.Bad" executed="True" success="False"><failure>why</failure></test-case>
        <test-case name="N.Off" executed="False"/></test-results>""",
        """<test-results><test-case name="N.Ok" executed="True"/><test-case name="N.Off" executed="False"/>
        <test-case name="N.Bad" executed="True"><failure>why</failure></test-case></test-results>""",
        """<assemblies><assembly><test name="N.Ok" result="Pass"/><test name="N.Off" result="Skip"/>
        <test name="N.Bad" result="Fail">
        <failure><message>why</message></failure></test></assembly></assemblies>""",
    ],
    ids=["trx", "nunit3", "nunit2", "nunit2-without-results", "xunit"],
)
def test_the_reports_of_dotnet_runners_are_read(read, report):
    tests = read(report)
    assert statuses(tests) == {"N.Ok": "passed", "N.Bad": "failed", "N.Off": "skipped"}
    assert (tests["N.Bad"].name, tests["N.Bad"].output) == ("Bad", "why")


def test_a_folder_of_reports_is_read_as_one(tmp_path):
    assert read_report(tmp_path) is None
    (tmp_path / "module").mkdir()
    (tmp_path / "TEST-a.xml").write_text(f"<testsuite>{FAILS}</testsuite>")
    (tmp_path / "module/TEST-b.xml").write_text('<testsuite><testcase name="b"/></testsuite>')
    (tmp_path / "a.txt").write_text("Tests run: 1")
    (tmp_path / "failsafe-summary.xml").write_text("<failsafe-summary/>")
    (tmp_path / "testng-results.xml").write_text("<testng-results/>")
    (tmp_path / "elsewhere").symlink_to(tmp_path / "module")
    tests = read_report(tmp_path)
    assert (statuses(tests), tests["b"].passes) == ({"a": "failed", "b": "passed"}, 1)

    (tmp_path / "link.xml").symlink_to(tmp_path / "TEST-a.xml")
    with pytest.raises(UnreadableReport, match="regular"):
        read_report(tmp_path)


UNITTEST_SUITE = """
import os, sys, unittest
class T(unittest.TestCase):
    def test_doc(self):
        "Has a docstring ... ok"
    def test_noisy(self): sys.stderr.write("FAIL\\nno line end")
    def test_bad(self): print("ok", file=sys.stderr); self.assertEqual(1, 2)
    def test_sub(self):
        for i in (1, 2):
            with self.subTest(i=i): assert i == 1
    @unittest.skip("not ok")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_known(self): assert False
    def test_z(self): os.environ.get("DIE") and os._exit(1)
"""


def run_unittest(folder, **env):
    (folder / "test_a.py").write_text(UNITTEST_SUITE)
    (folder / "test_b.py").write_text("import absent")
    return subprocess.run(
        [sys.executable, "-m", "unittest", "-v"], cwd=folder, env=env, capture_output=True
    ).stderr


def test_the_output_of_unittest_is_read(read, tmp_path):
    tests = read(b"Creating test database\n" + run_unittest(tmp_path))
    assert statuses(tests) == {
        **{f"test_a.T::test_{name}": "passed" for name in ("doc", "noisy", "z")},
        **{f"test_a.T::test_{name}": "failed" for name in ("bad", "sub")},
        "test_a.T::test_skip": "skipped",
        "test_a.T::test_known": "excused",
        "test_b": "unloadable",
    }
    assert tests["test_a.T::test_bad"].output.endswith("AssertionError: 1 != 2")


def test_a_unittest_run_that_dies_fails_the_tests_that_did_not_pass(read, tmp_path):
    found = statuses(read(run_unittest(tmp_path, DIE="1")))
    assert [found[f"test_a.T::test_{name}"] for name in ("doc", "bad", "z")] == ["passed", "failed", "failed"]


def test_the_output_of_minitest_is_read(read):
    tests = read(
        "Run options: -v --seed 1\n\n# Running:\n\nT#test_ok = a = b\n0.00 s = .\nT#test_bad = 0.00 s = F\n"
        "T#test_off = 0.00 s = S\nA b#test_0002_x = y = 0.00 s = .\n"
        "Cart::#total#test_0001_adds = 0.00 s = F\n\nFinished in 0.1s\n\n"
        "  1) Failure:\nT#test_bad [t.rb:4]:\nExpected false\n"
    )
    expected = {"T#test_ok": "passed", "T#test_bad": "failed", "T#test_off": "skipped", "A b#x = y": "passed"}
    expected["Cart::#total#adds"] = "failed"
    assert (statuses(tests), tests["T#test_bad"].output) == (expected, "Expected false")


@pytest.mark.parametrize("layout", [{"separators": ",:"}, {"indent": 2}])
def test_the_json_of_rspec_is_read(read, layout):
    examples = [
        {"full_description": f"A {status}", "file_path": "./spec/a_spec.rb", "status": status}
        for status in ("passed", "failed", "pending")
    ]
    messages = ["\nAn error occurred while loading ./spec/b_spec.rb.\nLoadError"]
    report = json.dumps({"version": "3.12.0", "messages": messages, "examples": examples}, **layout)
    assert statuses(read(report)) == {
        "spec/b_spec.rb": "unloadable",
        "spec/a_spec.rb::A passed": "passed",
        "spec/a_spec.rb::A failed": "failed",
        "spec/a_spec.rb::A pending": "skipped",
    }


def test_a_file_that_jest_junit_could_not_load_is_not_a_failed_test(read):
    tests = read("""<testsuite name="src/a.test.ts"><testcase classname="Test suite failed to run"
        name="src/a.test.ts"><error>Cannot find module</error></testcase></testsuite>""")
    assert statuses(tests) == {"src/a.test.ts": "unloadable"}


def test_the_json_of_mocha_is_read(read):
    def entry(name, **err):
        return {"fullTitle": name, "file": "/workspace/test/a.js", "err": err}

    report = {"stats": {"suites": 1}, "passes": [entry("A ok")], "pending": [entry("A off")]}
    tests = read(json.dumps(report | {"failures": [entry("A hook", stack="why")]}, indent=2))
    assert {test: (case.status.value, case.output) for test, case in tests.items()} == {
        "test/a.js::A ok": ("passed", ""),
        "test/a.js::A off": ("skipped", ""),
        "test/a.js::A hook": ("failed", "why"),
    }
    with pytest.raises(UnreadableReport, match="starts as mocha's JSON"):
        read(json.dumps(report))


def test_the_json_of_dart_is_read(read):
    def test(number, name, *, suite=1, **ending):
        start = {"type": "testStart", "test": {"id": number, "name": name, "suiteID": suite}}
        return [start, {"type": "testDone", "testID": number, **ending}]

    events = [
        {"protocolVersion": "0.1.1", "type": "start"},
        {"type": "suite", "suite": {"id": 1, "path": "test/a.dart"}},
        {"type": "suite", "suite": {"id": 2, "path": "/workspace/test/b.dart"}},
        *test(3, "loading test/a.dart", hidden=True),
        *test(4, "loading /workspace/test/b.dart", suite=2),
        *test(5, "ok"),
        *test(6, "off", skipped=True),
        *test(7, "late"),
        *({"type": "error", "testID": number, "error": "why"} for number in (4, 7)),
        ["a line that Flutter adds"],
        test(8, "dies")[0],
    ]
    assert statuses(read("\n".join(map(json.dumps, events)))) == {
        "test/b.dart": "unloadable",
        "test/a.dart::ok": "passed",
        "test/a.dart::off": "skipped",
        "test/a.dart::late": "failed",
        "test/a.dart::dies": "failed",
    }


def test_tap_is_read_after_other_output_but_not_inside_xml(read):
    tap = "starting\nTAP version 13\nok 1 - a\nnot ok 2 - b\n1..2\n"
    assert statuses(read(tap)) == {"a": "passed", "b": "failed"}
    assert read(f"<testsuite><system-out>{tap}</system-out></testsuite>") == {}


def test_a_runner_that_crashed_into_its_report_is_quoted(read):
    with pytest.raises(UnreadableReport, match="no known format") as raised:
        read("Traceback (most recent call last):\nImproperlyConfigured: no SECRET_KEY\n")
    assert raised.value.output.strip().endswith("no SECRET_KEY")


def test_a_failed_go_test_does_not_hide_a_package_that_fails_outside_its_tests(read):
    events = [("pass", "b", "TestB"), ("fail", "b", ""), ("fail", "a", "TestA"), ("fail", "a", "")]
    lines = [json.dumps(dict(zip(("Action", "Package", "Test"), each, strict=True))) for each in events]
    assert statuses(read("\n".join(lines))) == {"a::TestA": "failed", "b::TestB": "passed", "b": "failed"}
    assert statuses(read("\n".join(lines[:2]))) == {"b::TestB": "passed"}
