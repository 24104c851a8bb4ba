"""The entry point. It joins the three `commands` modules, and prints errors without a traceback.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

import io
import sys
from typing import Annotated

import typer

from zerowright.cli import commands
from zerowright.cli.quick_imports import tune_for_imports
from zerowright.cli.runs import commands as run_commands
from zerowright.cli.server import commands as server_commands
from zerowright.cli.signals import unwinding_on_signals

app = typer.Typer(
    help="Turns an issue into a pull request with proof.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(run_commands.app)
app.add_typer(server_commands.app)
app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def without_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the installed version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        typer.echo(f"zerowright {metadata.version('zerowright')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from zerowright.cli.providers import welcome

        if not welcome():
            typer.echo(context.get_help())


def main() -> None:
    tune_for_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal takes UTF-8.
    try:
        with unwinding_on_signals():
            app()
    except Exception as failure:
        from zerowright.cli.failures import explained

        if (error := explained(failure)) is None:
            raise
        from zerowright.cli.redactors import error_redactor
        from zerowright.cli.terminal import show_error

        show_error(error_redactor(), error)
        sys.exit(error.exit_code)
