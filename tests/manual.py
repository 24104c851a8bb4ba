"""The examples in the docs, so that tests can run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples():
    """Each YAML block whose first line names the file that it stands for."""
    block = re.compile(r"^```yaml\n(# (\S+\.yml)\n.*?)^```", re.MULTILINE | re.DOTALL)
    return [(name, text) for page in PAGES for text, name in block.findall(page.read_text())]


def commands(page, title):
    """The code block whose first line is a comment with this title."""
    block = re.compile(rf"^```\w+\n# {re.escape(title)}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    (found,) = block.findall((ROOT / "docs" / page).read_text())
    return found
