"""Which files are tests, runner configuration and manifests, and what a change does to them."""

import configparser
import json
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from zerowright.core.config.policy import Policy
from zerowright.environment.manifests import FIXTURE_FOLDERS, is_manifest
from zerowright.evidence import commands

_SCRIPTS = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
_MODULES = GitIgnoreSpec.from_lines(
    [
        *("test_*.py", "*_test.py", "tests.py", "*_test.go", "*_test.rb", "*_spec.rb", "*.bats"),
        *(f"{stem}.{end}" for stem in ("*.test", "*.spec", "*_test", "*-test", "test") for end in _SCRIPTS),
    ]
)
_SUPPORT = (
    *("test/", "tests/", "__tests__/", "/spec/", "/e2e/", "test.py"),
    *("testdata/", "__mocks__/", "__snapshots__/", "*.snap"),
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "sitecustomize.py", "usercustomize.py", "/pytest.py", "/pytest/"),
    *("run_tests.*", "run-tests.*", "runtests.*", "test.sh"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*"),
    *("setupTests.*", ".mocharc*", "ava.config.*", "karma.conf.*", "playwright.config.*"),
    *("nextest.toml", ".rspec", "phpunit.xml*"),
)
_IN_SOURCE = re.compile(r"#\[(?:\w+::)?test\b|#\[cfg\(test\)\]|import\.meta\.vitest")
_DECLARATION = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)|func (Test\w+)|#\[(?:\w+::)?test\]\s+(?:#.*\s+)?(?:async )?fn (\w+)"
    r"|(?:it|test)\(['\"`](.+?)['\"`],)",
    re.MULTILINE,
)

Blobs = Mapping[str, str]
"""Each path's blob."""


@dataclass(frozen=True)
class ChangedTests:
    """What a change does to the tests."""

    tests: list[str] = field(default_factory=list)
    """The test files and runner configuration that it adds, changes or deletes."""
    touched: list[str] = field(default_factory=list)
    """Those of them that declare tests on head."""
    modules: list[str] = field(default_factory=list)
    """Every file on head that is named like one that declares tests."""
    removed: list[str] = field(default_factory=list)
    """Tests that its files declared and no longer do. Only for checks with no report, which tells better."""
    settings: list[str] = field(default_factory=list)
    """Files with other jobs too, whose runner settings it changes."""
    in_source: list[str] = field(default_factory=list)
    """Changed source files that hold their own tests."""
    moved: dict[str, str] = field(default_factory=dict)


def changed_tests(
    policy: Policy, base: Blobs, head: Blobs, read: Callable[[str], tuple[str, str]]
) -> ChangedTests:
    """`read` gives a path's text on base and on head, empty where it is absent."""
    changed = sorted(path for path in base.keys() | head.keys() if base.get(path) != head.get(path))
    scripts = [f"/{path}" for check in policy.checks or [] for path in commands.scripts(check)]
    support = GitIgnoreSpec.from_lines([*_SUPPORT, *scripts, *policy.tests])
    # Manifests stay with the code, so that each side's code runs on its own dependencies.
    tests = [
        path
        for path in changed
        if (_MODULES.match_file(path) or support.match_file(path)) and not is_manifest(path)
    ]
    others = sorted(set(changed) - set(tests))
    in_source = [
        path
        for path in others
        if path.endswith((".rs", ".js", ".ts")) and any(map(_IN_SOURCE.search, read(path)))
    ]
    texts = {
        path: read(path) for path in tests + in_source if path.endswith((".py", ".go", ".rs", *_SCRIPTS))
    }
    before, after = (Counter(_declared(pair[side] for pair in texts.values())) for side in (0, 1))
    modules = [path for path in _MODULES.match_files(head) if FIXTURE_FOLDERS.isdisjoint(path.split("/"))]
    arrivals = {head[path]: path for path in changed if path not in base}
    # The settings of a new folder govern no test that was there before.
    folders = {PurePosixPath(), *(folder for path in base for folder in PurePosixPath(path).parents)}
    return ChangedTests(
        tests=tests,
        touched=[path for path in modules if path in texts and _declared([texts[path][1]])],
        modules=modules,
        removed=sorted(before - after),
        settings=[
            path for path in others if PurePosixPath(path).parent in folders and _settings_differ(path, read)
        ],
        in_source=in_source,
        moved={path: arrivals[base[path]] for path in changed if path not in head and base[path] in arrivals},
    )


def lies_in(place: str, path: str) -> bool:
    """Whether a test's place in a report, a path or a dotted module, can be in this file or folder."""
    parts = re.split(r"[./]", place)
    file = re.split(r"[./]", path.removesuffix(".py"))
    # Runners name places from their own root, which may be a subfolder.
    roots = [0, *(index + 1 for index in range(path.count("/")))]
    return any(parts[: len(file) - root] == file[root:] for root in roots)


def _declared(texts: Iterable[str]) -> list[str]:
    return ["".join(groups) for text in texts for groups in _DECLARATION.findall(text)]


def _settings_differ(path: str, read: Callable[[str], tuple[str, str]]) -> bool:
    extract = _RUNNER_SETTINGS.get(re.sub(r"\.[cm]?[jt]s$", "", PurePosixPath(path).name))
    if extract is None:
        return False

    def settings(text: str) -> object:
        try:
            return extract(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
            return text

    before, after = read(path)
    return settings(before) != settings(after)


def _pyproject(text: str) -> object:
    document = tomllib.loads(text)
    tools = document.get("tool", {})
    plugins = document.get("project", {}).get("entry-points", {}).get("pytest11")
    return [tools.get("pytest"), tools.get("tox"), tools.get("coverage"), plugins]


def _setup_cfg(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {
        name: dict(parser[name]) for name in parser if name.startswith(("tool:pytest", "tox:", "coverage:"))
    }


def _package_json(text: str) -> object:
    package = json.loads(text or "{}")
    scripts = _with_all_they_name(package.get("scripts", {}), "(pre|post)?test", r"[\w:-]+")
    return [scripts, *(package.get(runner) for runner in ("jest", "mocha", "ava", "tap", "c8", "nyc"))]


def _cargo(text: str) -> object:
    crate = tomllib.loads(text)
    library = [crate.get("lib", {}).get(key) for key in ("test", "doctest", "harness")]
    return [crate.get("test"), crate.get("package", {}).get("autotests"), library]


def _makefile(text: str) -> object:
    definitions: dict[str, str] = defaultdict(str)
    for name, body in re.findall(r"^([\w-]+)[ \t]*([:?+=].*(?:\n+\t.*)*)", text, re.MULTILINE):
        definitions[name] += body
    return _with_all_they_name(definitions, "test|check$", r"[\w-]+")


def _with_all_they_name(definitions: Mapping[str, str], roots: str, word: str) -> dict[str, str]:
    """The definitions whose names match `roots`, and those that they lead to."""
    found: dict[str, str] = {}
    pending = [name for name in definitions if re.match(roots, name)]
    while pending:
        if (name := pending.pop()) in definitions and name not in found:
            found[name] = definitions[name]
            pending += re.findall(word, found[name])
    return found


def _vite(text: str) -> object:
    return re.findall(r"^([ \t]*)(test:.*(?:\n+\1[ \t].*)*)", text, re.MULTILINE)


_RUNNER_SETTINGS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), _makefile),
    "vite.config": _vite,
}
