import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from zerowright.core.diff import FileDiff, parse

NAMES = ["plain", "a b", "x b y", 'quo"te', "back\\slash", "naïve 字", "tab\there", "new\nline", " edge "]
LINES = [
    "a",
    "b",
    "",
    "crlf\r",
    "form\x0cfeed",
    "++ b/x",
    "-- a/x",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "\\ No",
]
texts = st.builds(str.__add__, st.lists(st.sampled_from(LINES)).map("\n".join), st.sampled_from(["", "\n"]))
trees = st.dictionaries(st.sampled_from(NAMES), texts, max_size=4)


def real_diff(before, after, *options):
    with TemporaryDirectory() as folder:

        def git(*args):
            env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
            return subprocess.check_output(["git", *args], cwd=folder, env=env).decode()

        git("init", "-q", "--template=")
        ids = []
        for files in (before, after):
            for name, text in files.items():
                Path(folder, name).write_bytes(text.encode())
            git("add", "-A")
            ids.append(git("write-tree").strip())
            for name in files:
                Path(folder, name).unlink()
        return git("diff", *options, *ids)


def lines_of(text):
    return text.removesuffix("\n").split("\n") if text else []


@settings(max_examples=40)
@given(trees, trees)
def test_with_full_context_a_changed_file_is_one_hunk_and_added_lines_are_its_own(before, after):
    files = parse(real_diff(before, after, "--no-renames", "-U999"))
    assert set(files) == {name for name in before | after if before.get(name) != after.get(name)}
    for name, file in files.items():
        lines = lines_of(after.get(name))
        assert file.hunks == ([range(1, len(lines) + 1)] if lines else [])
        assert all(lines[number - 1] == text for number, text in file.added)
        assert {text for _, text in file.added} >= set(lines) - set(lines_of(before.get(name)))


@settings(max_examples=40)
@given(trees, trees)
def test_without_context_the_hunks_are_exactly_the_added_lines(before, after):
    for name, file in parse(real_diff(before, after, "-M", "-U0")).items():
        lines = lines_of(after.get(name))
        assert file.added == [(number, lines[number - 1]) for hunk in file.hunks for number in hunk]


def test_a_moved_file_is_keyed_by_its_new_name():
    text = "".join(f"line {number}\n" for number in range(20))
    diff = real_diff({"old one": text, "same": "s\n"}, {"nëw one": text + "more\n", "a b": "s\n"}, "-M")
    assert parse(diff) == {"nëw one": FileDiff([range(18, 22)], [(21, "more")]), "a b": FileDiff()}
