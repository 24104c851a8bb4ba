import os
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.text import excerpt
from zerowright.evidence.outcome import CaseStatus
from zerowright.evidence.reports.junit import UnreadableReport, read_report


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "junit.xml"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_report(path)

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
        </testsuite></testsuites>""")
    assert {test: case.status.value for test, case in tests.items()} == {
        "t.a::ok": "passed",
        "t.a::bad": "failed",
        "t.a::known": "excused",
        "t.b": "unloadable",
        "todo": "excused",
        "pkg::TestMain": "unloadable",
        "test/c.js": "unloadable",
        "out::in::deep": "skipped",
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
        ('<?xml version="1.0" encoding="nonsense"?><testsuite/>', "well-formed"),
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
