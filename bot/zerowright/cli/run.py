"""`run`: the engine, on the git repository here."""

import secrets
from functools import partial
from pathlib import Path

import structlog

from zerowright.cli import graphs
from zerowright.cli.inspect import show_run
from zerowright.cli.wiring import wire_for_terminal
from zerowright.core import library
from zerowright.core.errors import ConfigError
from zerowright.core.identity import Identity
from zerowright.core.intents import Start
from zerowright.core.order import Local, Order
from zerowright.core.run import ACTIVE, Run
from zerowright.core.task import Task
from zerowright.engine import orders
from zerowright.engine.inline import InlineQueue
from zerowright.engine.services import Services
from zerowright.engine.work import work
from zerowright.ledger import runs
from zerowright.workspace.checkout import Checkout

ANONYMOUS = Identity("Zerowright", "zerowright@localhost")

log = structlog.get_logger()


def run(text: str, graph: str | None, as_json: bool) -> int:
    title, _, body = text.strip().partition("\n")
    if not title:
        raise ConfigError('The task is empty. Say what to do, as in: zerowright run "Fix the total".')
    checkout = Checkout.find(Path.cwd())
    author = checkout.identity or ANONYMOUS
    local = Local(
        git_dir=str(checkout.common_dir),
        commit=checkout.resolve("HEAD"),
        branch=checkout.branch,
        author=author,
    )
    name, source = _graph(graph) if graph else (None, None)
    services = wire_for_terminal()
    services.sandbox.probe()
    if checkout.dirty:
        log.info("The run starts from the last commit: uncommitted changes are left out.")
    order = Order(
        task=Task(title=title, body=body.strip()), by=author.name, local=local, graph=name, graph_file=source
    )
    with services.ledger.transaction() as tx:
        started = orders.start(services, tx, Start(f"terminal/{secrets.token_hex(8)}", order))
    assert started
    ended = _see_through(services, started.id)
    show_run(services.redact, ended, as_json)
    return ended.notice.exit_code


def _graph(graph: str) -> tuple[str, str | None]:
    """Its name, and for a file its text, so that the run outlives the file."""
    name, sources = graphs.resolve(graph)
    root = library.load(name, sources).root
    return name, root.model_dump_json(exclude_defaults=True) if graphs.is_file(graph) else None


def _see_through(services: Services, run_id: str) -> Run:
    def load() -> Run:
        with services.ledger.transaction() as tx:
            return runs.load(tx, run_id)

    assert isinstance(services.queue, InlineQueue)
    services.queue.drain(partial(work, services), needed=lambda: load().state in ACTIVE)
    return load()
