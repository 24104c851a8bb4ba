"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from zerowright.core.errors import ZerowrightError

app = typer.Typer(
    help="Turns an issue into a pull request with proof.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 3000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Only receive webhooks.")] = False,
) -> None:
    """Receive GitHub's webhooks, and work on them."""
    from zerowright.cli.serve import serve

    serve(host, port, with_worker=not no_worker)


@app.command()
def worker() -> None:
    """Work on what a receiver stored."""
    from zerowright.cli.serve import worker

    worker()


@app.command()
def demo() -> None:
    """Watch a whole run, against stand-ins for GitHub, Slack and the model."""
    from zerowright.cli.demo import demo

    demo()


def main() -> None:
    try:
        app()
    except ZerowrightError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
