"""Declares the commands that are about neither a run nor a server."""

from typing import Annotated

import typer

from zerowright.cli.options import JsonFlag
from zerowright.cli.quick_imports import import_structlog_without_rich

app = typer.Typer()


@app.command()
def init(
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write .github/zero.yml for this repository. Its setup and checks are detected, and tried first."""
    from zerowright.cli.init import init

    raise typer.Exit(init(force))


@app.command()
def verify(
    base: Annotated[
        str,
        typer.Argument(
            metavar="BASE", help="The commit before the change. .github/zero.yml is read from it."
        ),
    ],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="The commit after the change.")] = "HEAD",
    mutants: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Put up to N deliberate faults in the change, to see whether its tests catch them. "
            "Default: `mutants` in .github/zero.yml.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Grade a change by running the checks before and after it. It needs no model and no GitHub."""
    import_structlog_without_rich()
    from zerowright.cli.verify import verify

    raise typer.Exit(verify(base, head, as_json, mutants))


@app.command()
def backtest(
    last: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="How many commits to redo.")] = 10,
    runtime: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A runtime of config.yml, or a harness such as claude, to score."),
    ] = None,
    budget: Annotated[
        float, typer.Option(min=0.01, metavar="DOLLARS", help="Stop once this much is spent.")
    ] = 50,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the commits.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not reuse an earlier backtest's runs.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score agents by having them redo this branch's commits.

    It takes the newest commits whose tests fail before them and pass after them. An agent gets the commit's
    issue or message as its task, and its result must pass those tests.
    """
    from zerowright.cli.backtest.command import backtest

    code = backtest(last, runtime or [], budget, yes=yes, dry_run=dry_run, fresh=fresh, as_json=as_json)
    raise typer.Exit(code)


@app.command()
def doctor(
    live: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPO",
            help="Try the App on this scratch repository: open an issue and a pull request, then close them.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="With --live, do not ask for confirmation.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the set-up, and name the fix for each problem."""
    from zerowright.cli.doctor.command import doctor

    raise typer.Exit(doctor(as_json, live, yes))


graphs = typer.Typer(help="List, show and validate the workflow graphs.", rich_markup_mode=None)
app.add_typer(graphs, name="graphs")


@graphs.callback(invoke_without_command=True)
def graphs_without_command(context: typer.Context, as_json: JsonFlag = False) -> None:
    if context.invoked_subcommand is None:
        list_graphs(as_json)


@graphs.command("list")
def list_graphs(as_json: JsonFlag = False) -> None:
    """List the built-in graphs, and those in .github/zero."""
    from zerowright.cli.graphs import list_graphs

    list_graphs(as_json)


@graphs.command()
def show(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help="A name or a file.")],
    as_json: JsonFlag = False,
) -> None:
    """Print a graph, and draw it in Mermaid."""
    from zerowright.cli.graphs import show

    show(graph, as_json)


@graphs.command()
def validate(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="GRAPH", help="Names or files. Default: every graph.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check graphs, and name each problem's file, node and fix."""
    from zerowright.cli.graphs import validate

    raise typer.Exit(validate(names or [], as_json))


@app.command()
def agents(
    graph: Annotated[str | None, typer.Option(metavar="NAME", help="Only those of this graph.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the graphs' agents, and the model that each uses."""
    from zerowright.cli.graphs import agents

    agents(graph, as_json)


providers = typer.Typer(
    help="Show which agent programs are installed and have a model.", rich_markup_mode=None
)
app.add_typer(providers, name="providers")


@providers.callback(invoke_without_command=True)
def show_providers(
    context: typer.Context,
    test: Annotated[
        bool, typer.Option("--test", help="Send each runtime's model a tiny task, and say which work.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    if context.invoked_subcommand is None:
        from zerowright.cli.providers import show, try_each

        if test:
            raise typer.Exit(try_each(as_json))
        show(as_json)


@providers.command()
def set_default(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One that `providers` lists.")],
) -> None:
    """Save a runtime or a harness as the default, in config.yml."""
    from zerowright.cli.providers import set_default

    set_default(name)


settings = typer.Typer(help="Show each setting, and where its value came from.", rich_markup_mode=None)
app.add_typer(settings, name="settings")


@settings.callback(invoke_without_command=True)
def show_settings(context: typer.Context, as_json: JsonFlag = False) -> None:
    if context.invoked_subcommand is None:
        from zerowright.cli.settings_command import show

        show(as_json)


@settings.command("set")
def set_setting(
    key: Annotated[str, typer.Argument(metavar="KEY", help="A dotted key, such as limits.rounds.")],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Its value, as YAML.")],
) -> None:
    """Set a key in config.yml. The rest of the file stays as it is."""
    from zerowright.cli.settings_command import change

    change(key, value)


@app.command()
def redact() -> None:
    """Mask the secrets in standard input, and print the result."""
    from zerowright.cli.redact import redact

    redact()


@app.command()
def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the server running, to browse the run's pages.")
    ] = False,
) -> None:
    """Watch a whole run, with no key or set-up. GitHub, Slack and the model are fakes."""
    from zerowright.cli.demo import demo

    demo(keep)
