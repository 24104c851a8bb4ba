"""A command starts slowly if it imports a large library that it does not use."""

import subprocess
import sys
from importlib.metadata import version

import pytest

NEVER_AT_A_TERMINAL = {
    *("alembic", "croniter", "dbos", "flask", "github", "markdown_it", "psycopg", "pydantic_ai", "requests"),
    *("rich", "sqlalchemy.dialects.postgresql", "sqlalchemy.orm"),
}
OF_THE_ENGINE = {"jinja2", "zerowright.engine"}


@pytest.mark.parametrize(
    ("module", "unused"),
    [
        ("runs.start", set()),
        ("verify", {*OF_THE_ENGINE, "zerowright.core.runs"}),
        ("runs.show", {*OF_THE_ENGINE, "zerowright.environment"}),
    ],
)
def test_a_command_imports_only_what_it_uses(module, unused):
    script = (
        "import sys, zerowright.cli.quick_imports as quick; quick.import_structlog_without_rich(); "
        f"import zerowright.cli.{module}; print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (NEVER_AT_A_TERMINAL | unused).intersection(imported) == set()


def test_the_version_is_shown_without_loading_the_engine():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "zerowright", "--version"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == f"zerowright {version('zerowright')}\n"
    assert "zerowright.engine" not in done.stderr
