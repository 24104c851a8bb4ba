import json
import re
import shutil
import subprocess
import sys
from typing import get_args

import jsonschema
import pytest
from manual import PAGES, ROOT, commands, examples

from zerowright.core.answers import ReviewerAnswer
from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config, HarnessName
from zerowright.core.config.policy import Policy
from zerowright.core.evidence import Grade
from zerowright.core.graphs.nodes import Graph, Node
from zerowright.core.redaction.redactor import Redactor

OURS = [(name, text) for name, text in examples() if "workflows" not in name]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "text"), OURS, ids=[f"{index}-{name}" for index, (name, _) in enumerate(OURS)]
)
def test_each_example_loads_and_fits_its_schema(name, text):
    schema, model = {"config.yml": ("config", Config), ".github/zero.yml": ("zero", Policy)}.get(
        name, ("graph", Graph)
    )

    assert yamlfile.load(model, text.encode(), name).model_fields_set
    jsonschema.validate(
        yamlfile.parse(text.encode(), name),
        json.loads((ROOT / "schemas" / f"{schema}.schema.json").read_text()),
    )


def test_the_schemas_and_the_generated_tables_are_current(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "schemas").mkdir()
    subprocess.run([sys.executable, ROOT / "scripts" / "write-reference", tmp_path], check=True)

    written = [file.relative_to(tmp_path) for file in tmp_path.rglob("*") if file.is_file()]
    stale = [str(file) for file in written if (tmp_path / file).read_bytes() != (ROOT / file).read_bytes()]
    assert stale == [], "run `make schemas`"


@pytest.mark.parametrize(
    "page", ["graph-files.md", "config-yml.md", "zero-yml.md", "environment.md", "action-inputs.md"]
)
def test_each_key_has_a_description(page):
    tables = "".join(re.findall(r"<!-- make schemas.*?<!-- end", read(f"docs/reference/{page}"), re.DOTALL))
    rows = re.findall(r"^\| (`.+?`) \|.*?([^|]*)\|$", tables, re.MULTILINE)

    assert rows
    assert [key for key, meaning in rows if not meaning.strip()] == [], "give each a docstring"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("agents.md", get_args(HarnessName)),
        ("evidence.md", [grade.value for grade in Grade]),
        (
            "reference/graph-files.md",
            [get_args(node.model_fields["kind"].annotation)[0] for node in get_args(Node)],
        ),
    ],
    ids=["harnesses", "grades", "node kinds"],
)
def test_the_tables_that_are_not_generated_have_a_row_for_each_name(page, names):
    assert [name for name in names if f"\n| `{name}` |" not in read(f"docs/{page}")] == []


@pytest.mark.parametrize(("code", "severities"), [("# TODO: round\n", ["blocker"]), ("total = 0\n", [])])
def test_the_example_agent_answers_as_a_reviewer(tmp_path, code, severities):
    (tmp_path / "cart.py").write_text(code)
    script = commands("agents.md", "/opt/agent/no-todo.sh")
    printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True)

    answer = ReviewerAnswer.model_validate_json(printed.splitlines()[-1])
    assert [finding.severity for finding in answer.findings] == severities


def test_the_redaction_example_prints_what_it_shows():
    typed, shown = re.search(
        r"^\$ echo '(.*)' \| zerowright redact\n(.*)", read("docs/redaction.md"), re.M
    ).groups()

    assert Redactor()(typed) == shown != typed


def test_the_readme_links_to_each_page():
    pages = [str(page.relative_to(ROOT)) for page in PAGES if page.name != "README.md"]

    assert [page for page in pages if f"]({page})" not in read("README.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
