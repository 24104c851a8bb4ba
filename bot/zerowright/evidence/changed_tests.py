"""Finds the test files and test runner settings that a change adds, edits or deletes."""

import configparser
import glob
import json
import posixpath
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from zerowright.core.config.policy import Policy
from zerowright.core.path_patterns import PathPatterns
from zerowright.environment.manifests import is_fixture, is_manifest, packages_added
from zerowright.evidence import commands
from zerowright.evidence.inline_tests import with_tests_of
from zerowright.evidence.missing_names import NewNames, new_names

_JS_EXTENSIONS = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
_DECLARE_TESTS = (".py", ".go", ".rs", *_JS_EXTENSIONS)
_SCRIPTED = (".py", ".rb", ".php", *_JS_EXTENSIONS)
_JS_TEST_STEMS = ("*.test", "*.spec", "*_test", "*-test", "test")
_TEST_MODULES = PathPatterns(
    [
        *("test_*.py", "*_test.py", "tests.py", "*_test.go", "*_test.rb", "*_spec.rb", "*.bats"),
        *(f"{stem}.{ext}" for stem in _JS_TEST_STEMS for ext in _JS_EXTENSIONS),
    ]
)
_IN_EVERY_TEST_MODULE = re.compile("test|spec|bats")  # Much quicker than the patterns, on a whole tree.
_TEST_SUPPORT = (
    *("test/", "tests/", "__tests__/", "/spec/", "/e2e/", "test.py"),
    *("testdata/", "__fixtures__/", "__mocks__/", "__snapshots__/", "*.snap"),
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "sitecustomize.py", "usercustomize.py", "/pytest.py", "/pytest/"),
    *("run_tests.*", "run-tests.*", "runtests.*", "test.sh"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*"),
    *("setupTests.*", ".mocharc*", "ava.config.*", "karma.conf.*", "playwright.config.*"),
    *(f"{stem}.{ext}" for stem in ("*_test", "*_unittest", "test_*") for ext in ("c", "cc", "cpp", "cxx")),
    *("tests.rs", "test.rs", "*_tests.rs", "*_test.rs", "nextest.toml", ".rspec", "phpunit.xml*"),
)
_INLINE_TEST = re.compile(r"#\[(?:\w+::)?test\b|#\[cfg\(test\)\]|import\.meta\.vitest")
_TEST_DECLARATION = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)|func (Test\w+)|#\[(?:\w+::)?test\]\s+(?:#.*\s+)?(?:async )?fn (\w+)"
    r"|(?:it|test)\(['\"`](.+?)['\"`],)",
    re.MULTILINE,
)

_ASSIGNMENT = re.compile(
    r"^[ \t]*(\w+)(?:[.\[][^=(\n]*=(?!=)|(?<=setattr)\(|.*\)\.start\(\)).*", re.MULTILINE
)
_MAX_READ = 200
"""The most changed source files to search for new names."""

Blobs = Mapping[str, str]
"""The git blob id of each path in a commit."""
ReadTexts = Callable[[Collection[str]], Mapping[str, tuple[str, str]]]
"""Returns each path's text on base and on head. A file that is absent reads as empty."""


@dataclass(frozen=True)
class ChangedTests:
    """What a change does to the tests."""

    tests: list[str] = field(default_factory=list)
    """The test files and runner configuration files that the change adds, edits or deletes."""
    touched: list[str] = field(default_factory=list)
    """Those of `tests` that declare at least one test on head."""
    modules: list[str] = field(default_factory=list)
    """Every file on head that is named like a test module, changed or not."""
    removed: list[str] = field(default_factory=list)
    """Names of tests that the changed files no longer declare. Used only for checks with no report."""
    settings: list[str] = field(default_factory=list)
    """Files such as pyproject.toml whose test runner settings changed."""
    in_source: list[str] = field(default_factory=list)
    """Changed source files that hold their own tests."""
    swapped_in_source: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For those of `in_source` that allow it: base's text with head's tests, and head's with base's."""
    patches_imports: bool = False
    """Whether the tests gain an assignment to something that they import, which other tests could see."""
    moved: dict[str, str] = field(default_factory=dict)
    """The new path of each file that was renamed without edits, by its old path."""
    new_names: NewNames = field(default_factory=NewNames)
    new_packages: frozenset[str] = frozenset()
    """The `package_key` of each dependency that the change may add to a manifest."""


def changed_tests(policy: Policy, base: Blobs, head: Blobs, read: ReadTexts) -> ChangedTests:
    changed = sorted({path for path, _ in base.items() ^ head.items()})
    tests = tests_among(policy, changed)
    others = sorted(set(changed) - set(tests))
    may_hold_tests = [path for path in others if path.endswith((".rs", ".js", ".ts"))]
    source = [path for path in others if path.endswith(_SCRIPTED)][:_MAX_READ]
    manifests = [*filter(is_manifest, others)][:_MAX_READ]
    settings = _in_old_folders([path for path in others if _settings_reader(path)], base)
    code_of_tests = [path for path in tests if path.endswith(_DECLARE_TESTS + _SCRIPTED)]
    texts = read({*code_of_tests, *may_hold_tests, *source, *manifests, *settings})

    in_source = [path for path in may_hold_tests if any(map(_INLINE_TEST.search, texts[path]))]
    declaring = {path: texts[path] for path in tests + in_source if path.endswith(_DECLARE_TESTS)}
    before, after = (Counter(_declared_tests(pair[side] for pair in declaring.values())) for side in (0, 1))
    modules = modules_among(head)
    added = {head[path]: path for path in changed if path not in base}
    return ChangedTests(
        new_names=new_names(
            {path: texts[path] for path in source},
            [texts[path] for path in tests if path.endswith(_SCRIPTED)],
        ),
        new_packages=packages_added(texts[path] for path in manifests),
        tests=tests,
        touched=[path for path in modules if path in declaring and _declared_tests([texts[path][1]])],
        modules=modules,
        removed=sorted(before - after),
        settings=[path for path in settings if _settings_differ(path, *texts[path])],
        in_source=in_source,
        swapped_in_source={path: pair for path in in_source if (pair := _swapped(path, *texts[path]))},
        patches_imports=any(
            _patches(texts[path][0]) != _patches(texts[path][1]) for path in tests if path in declaring
        ),
        moved={path: added[base[path]] for path in changed if path not in head and base[path] in added},
    )


def tests_among(policy: Policy, paths: Iterable[str]) -> list[str]:
    """The files that hold tests, their helpers or their runner's configuration."""
    scripts = [f"/{path}" for check in policy.checks or [] for path in commands.scripts_run_by(check)]
    dirs = {glob.escape(check.dir) for check in policy.checks or [] if check.dir}
    in_dirs = [f"/{folder}{pattern}" for folder in dirs for pattern in _TEST_SUPPORT if pattern[0] == "/"]
    support = PathPatterns([*_TEST_SUPPORT, *in_dirs, *scripts, *policy.tests])
    # A manifest never counts as a test file, so that each side's code runs on its own dependencies.
    matching = [path for path in paths if _TEST_MODULES.match_file(path) or support.match_file(path)]
    return [path for path in matching if not is_manifest(path)]


def modules_among(paths: Iterable[str]) -> list[str]:
    """The files that are named like a test module."""
    likely = filter(_IN_EVERY_TEST_MODULE.search, paths)
    return [path for path in _TEST_MODULES.match_files(likely) if not is_fixture(path)]


def _in_old_folders(paths: list[str], base: Blobs) -> list[str]:
    """Runner settings in a new folder cannot affect an existing test."""
    parents = {PurePosixPath(folder) for folder in set(map(posixpath.dirname, base))} if paths else set()
    folders = {PurePosixPath(), *parents, *(folder for parent in parents for folder in parent.parents)}
    return [path for path in paths if PurePosixPath(path).parent in folders]


def _swapped(path: str, before: str, after: str) -> tuple[str, str] | None:
    if not (path.endswith(".rs") and before and after):
        return None
    old_code, old_tests = with_tests_of(before, after), with_tests_of(after, before)
    return None if old_code is None or old_tests is None else (old_code, old_tests)


def _patches(text: str) -> list[str]:
    imports = " ".join(line for line in text.splitlines() if re.search(r"\b(import|require)\b", line))
    shared = {"global", "globalThis", "process", "setattr", *re.findall(r"\w+", imports)}
    return [match[0].strip() for match in _ASSIGNMENT.finditer(text) if match[1] in shared]


def _declared_tests(texts: Iterable[str]) -> list[str]:
    return ["".join(groups) for text in texts for groups in _TEST_DECLARATION.findall(text)]


def _settings_reader(path: str) -> Callable[[str], object] | None:
    return _RUNNER_SETTINGS.get(re.sub(r"\.[cm]?[jt]s$", "", posixpath.basename(path)))


def _settings_differ(path: str, before: str, after: str) -> bool:
    extract = _settings_reader(path)
    assert extract

    def settings(text: str) -> object:
        try:
            return extract(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
            return text

    return settings(before) != settings(after)


def _pyproject(text: str) -> object:
    document = tomllib.loads(text)
    tools = document.get("tool", {})
    plugins = document.get("project", {}).get("entry-points", {}).get("pytest11")
    return [tools.get("pytest"), tools.get("tox"), tools.get("coverage"), plugins]


def _setup_cfg(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    sections = ("tool:pytest", "tox:", "coverage:")
    return {name: dict(parser[name]) for name in parser if name.startswith(sections)}


def _package_json(text: str) -> object:
    package = json.loads(text or "{}")
    scripts = _reachable(package.get("scripts", {}), "(pre|post)?test", r"[\w:-]+")
    return [scripts, *(package.get(runner) for runner in ("jest", "mocha", "ava", "tap", "c8", "nyc"))]


def _cargo(text: str) -> object:
    crate = tomllib.loads(text)
    library = [crate.get("lib", {}).get(key) for key in ("test", "doctest", "harness")]
    return [crate.get("test"), crate.get("package", {}).get("autotests"), library]


def _makefile(text: str) -> object:
    definitions: dict[str, str] = defaultdict(str)
    for name, body in re.findall(r"^([\w-]+)[ \t]*([:?+=].*(?:\n+\t.*)*)", text, re.MULTILINE):
        definitions[name] += body
    return _reachable(definitions, "test|check$", r"[\w-]+")


def _reachable(definitions: Mapping[str, str], roots: str, word: str) -> dict[str, str]:
    """The scripts or make targets whose names match `roots`, and all that they refer to in turn."""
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
