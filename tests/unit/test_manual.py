import json
import re
import subprocess
import sys

import jsonschema
import pytest
from manual import PAGES, ROOT, examples

from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config
from zerowright.core.config.policy import Policy
from zerowright.core.graphs.nodes import Graph

OURS = [(name, text) for name, text in examples() if "workflows" not in name]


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


def test_the_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "write-schemas", tmp_path], check=True)

    def contents(folder):
        return {file.name: file.read_text() for file in folder.iterdir()}

    assert contents(tmp_path) == contents(ROOT / "schemas"), "run `make schemas`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
