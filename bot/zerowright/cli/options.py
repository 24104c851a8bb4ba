"""The arguments and options that several commands share."""

from typing import Annotated, Literal

import typer


def _run_ids(incomplete: str) -> list[str]:
    from zerowright.cli.runs.lookup import run_ids

    return run_ids(incomplete)


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
OutputFormat = Literal["text", "json", "stream-json"]
FormatOption = Annotated[OutputFormat, typer.Option(help="stream-json prints one JSON line for each event.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Return at once, and let the run continue.")]
Target = Annotated[str | None, typer.Option(metavar="URL", help="A Zerowright server. Needs ZERO_API_TOKEN.")]
RunId = Annotated[
    str, typer.Argument(metavar="ID", help="A run's id, or the start of it.", autocompletion=_run_ids)
]
