import pkgutil
import re

import pytest
from manual import ROOT

PACKAGES = "|".join(path.parent.name for path in (ROOT / "bot/zerowright").glob("*/__init__.py"))
NAMES = re.findall(
    rf"`((?:{PACKAGES}|zerowright_handlers)\.[\w.]+)`", (ROOT / "docs/architecture.md").read_text()
)


@pytest.mark.parametrize("name", sorted(set(NAMES)))
def test_each_name_on_the_architecture_page_exists(name):
    assert pkgutil.resolve_name(name if name.startswith("zerowright") else f"zerowright.{name}") is not None
