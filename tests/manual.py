"""The examples in the docs, so that tests can hold them to the code."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def examples():
    """Each YAML block whose first line names the file that it stands for."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    block = re.compile(r"^```yaml\n(# (\S+\.yml)\n.*?)^```", re.MULTILINE | re.DOTALL)
    return [(name, text) for page in pages for text, name in block.findall(page.read_text())]


def commands(page, title):
    """The shell block whose first line is a comment with this title."""
    block = re.compile(rf"^```sh\n# {re.escape(title)}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    (found,) = block.findall((ROOT / "docs" / page).read_text())
    return found
