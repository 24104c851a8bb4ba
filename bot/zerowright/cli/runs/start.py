"""`run`: turns the command line into an order, and starts it here or submits it to a server."""

from pathlib import Path

import structlog

from zerowright.cli import local_graphs
from zerowright.cli.options import OutputFormat
from zerowright.cli.runs import lookup
from zerowright.cli.runs.follow import follow_run
from zerowright.cli.runs.task_input import task_from
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.config.run_options import RunOptions
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading
from zerowright.core.order import ANONYMOUS, Local, Order, Submission
from zerowright.engine.actions.apply import start_directly
from zerowright.engine.run_client import LocalRuns
from zerowright.sources.references import github_repository
from zerowright.workspace.checkout import Checkout

log = structlog.get_logger()


def run(
    given: str,
    graph: str | None,
    options: RunOptions,
    *,
    pr: bool,
    target: str | None,
    fmt: OutputFormat,
    detach: bool,
) -> int:
    checkout = Checkout.find(Path.cwd())
    task, closes = task_from(given, checkout.remote)
    name, source = _graph(graph) if graph else (None, None)
    if target:
        if options.is_local_only:
            raise ConfigError("--docker, --mount, --no-mounts and --no-isolation cannot go with --target.")
        repo = _github_name(checkout)
        wanted = Submission(
            task=task, repository=repo, closes=closes, graph=name, graph_file=source, choices=options
        )
        server = lookup.remote(target)
        lookup.remember_server(submitted := server.submit(wanted), target)
        return follow_run(server, submitted, fmt, detach)

    services = wire_for_terminal(options, on_github=pr)
    options.require_allowed(services.config)
    with services.sandbox.probing():
        if checkout.dirty:
            log.info("The run starts from the last commit: uncommitted changes are left out.")
        local, account = local_of(checkout), services.account
    order = Order(
        task=task,
        by=local.author.name,
        repository=account.locate(_github_name(checkout)) if account else None,
        local=local,
        closes=closes,
        graph=name,
        graph_file=source,
        choices=options,
    )
    return follow_run(LocalRuns.of(services), start_directly(services, order, "terminal"), fmt, detach)


def local_of(checkout: Checkout) -> Local:
    """The checkout in the form that an order stores."""
    return Local(
        root=str(checkout.root),
        git_dir=str(checkout.common_dir),
        commit=checkout.resolve("HEAD"),
        branch=checkout.branch,
        author=checkout.identity or ANONYMOUS,
    )


def _graph(graph: str) -> tuple[str, str | None]:
    """The graph's name and, for a file, its content, so that the run does not depend on the file."""
    name, sources = local_graphs.resolve(graph)
    root = loading.load_workflow(name, sources).root
    return name, root.model_dump_json(exclude_defaults=True) if local_graphs.is_file(graph) else None


def _github_name(checkout: Checkout) -> str:
    if name := github_repository(checkout.remote, Settings.load().github_api_url):
        return name
    raise ConfigError("The remote `origin` is not on GitHub. For Enterprise Server, set ZERO_GITHUB_API_URL.")
