"""Declares the commands about runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zerowright.cli.options import Detach, FormatOption, JsonFlag, RunId, Target
from zerowright.cli.quick_imports import import_structlog_without_rich

app = typer.Typer()


@app.command()
def run(
    given: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="The task: text, a .md or .txt file, an issue's number or URL, or - for standard input.",
        ),
    ],
    pr: Annotated[bool, typer.Option("--pr", help="Also open a pull request.")] = False,
    ship: Annotated[
        bool, typer.Option("--ship", help="Open a pull request, and merge it once CI is green.")
    ] = False,
    pr_base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="The branch to start from and to merge into.")
    ] = None,
    pr_body: Annotated[
        str | None,
        typer.Option(metavar="TEMPLATE", help="Text for the pull request's description, below the evidence."),
    ] = None,
    graph: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The workflow graph to follow, or its file. `zerowright graphs` lists them."
        ),
    ] = None,
    provider: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A runtime of config.yml, or a harness such as claude, to use as the default.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model for the default runtime.")
    ] = None,
    attempts: Annotated[
        int | None, typer.Option(metavar="N", help="Have N agents try the task, and keep the best result.")
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="GRADE", help="Also count this grade, such as unchecked, as verified."),
    ] = None,
    autonomy: Annotated[
        Literal["low", "medium", "high"] | None,
        typer.Option(help="How much of the network the agent that edits the code may reach."),
    ] = None,
    docker: Annotated[
        bool, typer.Option("--docker", help="Use a Docker or Podman container as the sandbox.")
    ] = False,
    mount: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A folder that the sandbox may read.")
    ] = None,
    no_mounts: Annotated[
        bool, typer.Option("--no-mounts", help="Leave out the mounts that config.yml lists.")
    ] = False,
    no_isolation: Annotated[
        bool,
        typer.Option(
            "--no-isolation", help="Also apply the change to your checkout. Agents stay in the sandbox."
        ),
    ] = False,
    target: Target = None,
    detach: Detach = False,
    output_format: FormatOption = "text",
    as_json: JsonFlag = False,
) -> None:
    """Have agents do a task in this git repository. They work on a new branch, outside your checkout."""
    import_structlog_without_rich()
    from zerowright.cli.runs.start import run
    from zerowright.core.config import yamlfile
    from zerowright.core.config.run_options import RunOptions

    agent = {"provider": provider, "model": model, "autonomy": autonomy, "attempts": attempts}
    result = {"accept": accept, "pr_base": pr_base, "pr_body": pr_body}
    flags = {"ship": ship, "docker": docker, "no_mounts": no_mounts, "in_place": no_isolation}
    mounts = [str(each.absolute()) for each in mount or []]
    options = yamlfile.validate(RunOptions, agent | result | flags | {"mounts": mounts}, "The command line")
    fmt = "json" if as_json else output_format
    raise typer.Exit(run(given, graph, options, pr=pr or ship, target=target, fmt=fmt, detach=detach))


@app.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 100,
    target: Target = None,
    as_json: JsonFlag = False,
) -> None:
    """List runs, the newest first."""
    from zerowright.cli.runs.show import list_runs

    list_runs(limit, target, as_json)


@app.command()
def status(run_id: RunId, target: Target = None, as_json: JsonFlag = False) -> None:
    """Show a run's state, evidence and findings."""
    from zerowright.cli.runs.show import status

    status(run_id, target, "json" if as_json else "text")


@app.command()
def logs(
    run_id: RunId,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing until the run ends or needs you.")
    ] = False,
    target: Target = None,
) -> None:
    """Print what a run's agents said and did."""
    from zerowright.cli.runs.show import logs

    logs(run_id, target, follow)


@app.command()
def stop(run_id: RunId, target: Target = None, as_json: JsonFlag = False) -> None:
    """Stop a run once its current step has finished."""
    from zerowright.cli.runs.control import stop

    stop(run_id, "stop", target, "json" if as_json else "text")


@app.command()
def kill(run_id: RunId, target: Target = None, as_json: JsonFlag = False) -> None:
    """Stop a run now. It can still be resumed."""
    from zerowright.cli.runs.control import stop

    stop(run_id, "kill", target, "json" if as_json else "text")


@app.command()
def resume(
    run_id: RunId,
    hint: Annotated[
        str,
        typer.Argument(metavar="HINT", help="An answer to the agent's question, or what to do differently."),
    ] = "",
    target: Target = None,
    detach: Detach = False,
    output_format: FormatOption = "text",
    as_json: JsonFlag = False,
) -> None:
    """Continue a run that is stopped, waiting or failed."""
    from zerowright.cli.runs.control import resume

    raise typer.Exit(resume(run_id, "resume", hint, target, "json" if as_json else output_format, detach))


@app.command()
def approve(run_id: RunId, target: Target = None, detach: Detach = False, as_json: JsonFlag = False) -> None:
    """Approve what a run waits for, such as its plan."""
    from zerowright.cli.runs.control import resume

    raise typer.Exit(resume(run_id, "approve", "", target, "json" if as_json else "text", detach))


@app.command("attend", hidden=True)
def run_detached(run_id: str) -> None:
    """The background process that `--detach` starts."""
    from zerowright.cli.runs.control import run_detached

    raise typer.Exit(run_detached(run_id))


@app.command()
def export(
    run_id: RunId,
    kind: Annotated[
        Literal["trace", "semantic", "patch"],
        typer.Option(
            "--format",
            help="trace: the run's steps, prompts and logs. semantic: what its agents said and did. "
            "patch: its change.",
        ),
    ] = "trace",
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file to write. Default: standard output.")
    ] = None,
    target: Target = None,
) -> None:
    """Export a run's record, or its change as a patch."""
    from zerowright.cli.runs.export import export

    export(run_id, kind, output, target)
