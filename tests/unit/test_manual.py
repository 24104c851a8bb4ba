import json
import subprocess
import sys

import jsonschema
import pytest
from manual import ROOT, examples

from zerowright.core import yamlfile
from zerowright.core.config import Config
from zerowright.core.graph import Graph
from zerowright.core.policy import Policy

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
