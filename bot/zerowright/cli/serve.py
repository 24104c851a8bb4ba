"""`serve` and `worker`."""

import gc
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from threading import Event

import structlog

from zerowright.agents.runtimes import harness_for
from zerowright.cli import logs
from zerowright.cli.processes import supervise
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.errors import ConfigError
from zerowright.engine.durable import DurableQueue
from zerowright.engine.lease import give_up_the_dead
from zerowright.engine.services import Services
from zerowright.engine.worker import working
from zerowright.ledger.database import UNAVAILABLE
from zerowright.web.app import create_app
from zerowright.web.server import Server

log = structlog.get_logger()


def serve(host: str, port: int, with_worker: bool) -> None:
    settings = Settings.load()
    services = _prepare(settings, with_worker)
    listener = _listen(host, port)
    app = create_app(services, settings.webhook_secret, settings.api_token)
    children: dict[str, Callable[[], None]] = {"receiver": lambda: Server(app, listener).run()}
    if with_worker:
        children["worker"] = partial(_work, services)
    log.info("listening", url=f"http://{host}:{listener.getsockname()[1]}")
    _run(services, children)


def worker() -> None:
    services = _prepare(Settings.load(), with_worker=True)
    _run(services, {"worker": partial(_work, services)})


def _prepare(settings: Settings, with_worker: bool) -> Services:
    needed = {
        "ZERO_APP_ID": settings.app_id,
        "ZERO_PRIVATE_KEY_PATH (or ZERO_PRIVATE_KEY)": settings.read_private_key(),
        "ZERO_WEBHOOK_SECRET": settings.webhook_secret,
    }
    if missing := [name for name, value in needed.items() if not value]:
        raise ConfigError(f"Set {', '.join(missing)}, from the GitHub App's settings. See docs/setup.md.")
    services = wire(settings, os.environ, DurableQueue)
    logs.configure(services.redact)
    if with_worker:
        services.sandbox.probe()
        try:
            harness_for(services.config.runtime_for("worker", "worker"), services.config, services.environ)
        except ConfigError as error:
            log.warning("runs will fail", reason=str(error))
    # A connection to the database must not cross a fork.
    services.ledger.engine.dispose()
    # What is loaded by now stays. Collecting it would stall requests, and copy the pages that forks share.
    gc.freeze()
    return services


def _work(services: Services) -> None:
    with working(services):
        log.info("worker ready", pid=os.getpid())
        # SIGTERM ends it where it stands: what was under way is in the ledger, and its sandboxes die with it.
        Event().wait()


def _run(services: Services, children: Mapping[str, Callable[[], None]]) -> None:
    supervise(children)
    # Only now that our worker can write no more are the others told that they need not wait for it.
    with suppress(*UNAVAILABLE):
        give_up_the_dead(services.ledger, services.home)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
