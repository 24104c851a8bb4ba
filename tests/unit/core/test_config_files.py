import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config
from zerowright.core.config.policy import Policy
from zerowright.core.errors import ConfigError
from zerowright.core.path_patterns import PathPatterns

CLEAN = "setup: [npm ci]\nchecks:\n  - name: tests\n    run: npm test\naccept: [proven]\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        ("# Ours\n---\n" + CLEAN.replace("\n", "  # why\n\n") + "protected:\n#  - infra\n").encode(),
        CLEAN.replace("[proven]", "Proven").replace("[npm ci]", "npm ci").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert Policy.parse(saved) == Policy.parse(CLEAN.encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"checks:\n  - {name: a, run: b, minuts: 1}", r"`checks\[0\].minuts` .* Did you mean `minutes`\?"),
        (b"checks: [{name: a}]", r"`checks\[0\].run` is missing"),
        (b"checks: [{name: a, run: b}, {name: a, run: c}]", "two named `a`"),
        (b"accept: [failed]", "never verified"),
        (b"setup: a\nsetup: b", "line 2.*duplicate key"),
        (b"checks:\n\t- a", "not tabs"),
        ("checks:\n  - name:\xa0a\n    run: b".encode(), "line 2, has a no-break space"),
        ("checks:\n\xa0\xa0- name: a".encode(), "line 2, has a no-break"),
        (b"protected:\n  - *.lock", "line 2.*in quotes if it starts with `\\*`"),
        (b"bots: [renovate[bot]]", "in quotes .* brackets"),
        (b"graph: simple\n---\n", "line 2.*Remove this `---`"),
        (b"env: {PYTHON: 3.10}", "`env.PYTHON` must be text"),
        (b"env: {A-B: c}", "`env.A-B` must be the name of an environment variable"),
        (b"pull_request: {branch_prefix: a b}", "must be the start of a branch's name"),
        (b"limits: {run_dollars: $5}", "must be a number, with no unit"),
        (b"setup: caf\xe9", "UTF-8"),
        (b"setup: 2026-13-45", "Quote it"),
        (b"#" * 256_001, "over 256 kB"),
        (b"[" * 200, "nests deeper"),
        (b"a: &a [*a]", "fewer YAML aliases"),
        (
            b"a0: &a0 [x]\n"
            + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(99)),
            "aliases",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_policy_is_refused_with_its_fix(content, message):
    with pytest.raises(ConfigError, match=message):
        Policy.parse(content)


@pytest.mark.parametrize("pattern", ["./infra", "infra\\", "infra\\prod", ".\\infra\\prod\\main.tf"])
def test_a_pattern_that_is_written_as_a_path_matches_that_path(pattern):
    paths = ["infra/prod/main.tf", "main.tf"]
    assert list(PathPatterns([pattern]).match_files(paths)) == paths[:1]


def test_a_pattern_that_is_not_valid_matches_as_text_and_spoils_no_other():
    patterns = Policy.parse(b"protected: ['!', 'app/[user-id]/*.ts', '[ab].md']").protected
    paths = ["app/[user-id]/page.ts", "a.md", "app/u/page.ts"]
    assert list(PathPatterns(patterns).match_files(paths)) == paths[:2]


def test_a_role_or_node_is_found_in_any_case():
    config = yamlfile.load(Config, b"runtimes: {a: {model: a}, b: {model: b}}\nroles: {Reviewer: a}", "")
    chosen = Policy.parse(b"roles: {Audit: b}").roles
    models = [config.runtime_for(node, "reviewer", chosen).model for node in ("code", "Audit", "audit")]
    assert models == ["a", "b", "b"]


def test_the_operators_names_must_resolve():
    with pytest.raises(ConfigError, match=r"`roles.reviewer` names no runtime. Did you mean `other`\?"):
        yamlfile.load(Config, b"runtimes: {other: {}}\nroles: {reviewer: othr}", "config.yml")


@given(st.lists(st.sampled_from([*"[]{}:-?&*!|>'\"#%,\n\t 1", "checks", "setup", "!!int", "<<", ": ", "a"])))
def test_any_text_is_a_policy_or_a_message(pieces):
    try:
        outcome = Policy.parse("".join(pieces).encode())
    except ConfigError as error:
        outcome = str(error)
    assert isinstance(outcome, Policy) or outcome.startswith(".github/zero.yml")
