"""The arguments and options that several commands share."""

from typing import Annotated, Literal

import typer


def _run_ids(incomplete: str) -> list[str]:
    from zerowright.cli.runs.lookup import run_ids

    return run_ids(incomplete)


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
OutputFormat = Literal["text", "json", "stream-json"]
FormatOption = Annotated[
    OutputFormat, typer.Option(help="stream-json prints a JSON line for each step and change of state.")
]
Detach = Annotated[
    bool, typer.Option("--detach", "-d", help="Return at once. The run continues in the background.")
]
Target = Annotated[
    str | None, typer.Option(metavar="URL", help="Use the Zerowright server at URL. Needs ZERO_API_TOKEN.")
]
RunId = Annotated[
    str, typer.Argument(metavar="ID", help="A run's id, or the start of it.", autocompletion=_run_ids)
]
