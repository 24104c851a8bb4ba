"""Declares the commands of a server."""

from typing import Annotated

import typer

from zerowright.cli.options import JsonFlag
from zerowright.cli.quick_imports import import_structlog_without_rich

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on.")] = 3000,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave the work to `zerowright worker`.")
    ] = False,
) -> None:
    """Run the GitHub App's server. It receives webhooks, serves the run pages and runs a worker."""
    import_structlog_without_rich()
    from zerowright.cli.server.serve import serve

    serve(host, port, with_worker=not no_worker)


@app.command()
def worker() -> None:
    """Run a worker without a server. It handles the webhooks that `serve` stores in the same database."""
    import_structlog_without_rich()
    from zerowright.cli.server.serve import worker

    worker()


@app.command()
def deliveries(
    replay: Annotated[str | None, typer.Option(metavar="ID", help="Handle this webhook again.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the webhooks that could not be handled."""
    from zerowright.cli.server import deliveries

    if replay:
        deliveries.replay(replay, as_json)
    else:
        deliveries.list_failed(as_json)
