"""`serve` and `worker`."""

import os
import socket
from collections.abc import Callable
from functools import partial

import structlog

from zerowright.agents.runtimes import harness_for
from zerowright.cli import logs
from zerowright.cli.processes import supervise, wait_for_signal
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.errors import ConfigError
from zerowright.engine.durable import DurableQueue
from zerowright.engine.services import Services
from zerowright.engine.worker import working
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
    supervise(children)


def worker() -> None:
    services = _prepare(Settings.load(), with_worker=True)
    supervise({"worker": partial(_work, services)})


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
    return services


def _work(services: Services) -> None:
    with working(services):
        log.info("worker ready")
        wait_for_signal()
        # Whatever was under way is in the ledger, and our sandboxes die with us.
        services.lease.resign()
        os._exit(0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
