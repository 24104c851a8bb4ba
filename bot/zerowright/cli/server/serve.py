"""`serve` runs the HTTP server and a worker, each in a process of its own. `worker` runs a worker alone."""

import gc
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from threading import Event

import structlog
from flask import Flask

from zerowright.agents.runtimes import harness_for
from zerowright.cli import log_setup
from zerowright.cli.server import first_start
from zerowright.cli.server.processes import shutdown_event, supervise
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.errors import ConfigError
from zerowright.engine.queue.jobs import DurableQueue
from zerowright.engine.queue.lease import remove_dead_workers
from zerowright.engine.services import Services
from zerowright.github import hosts
from zerowright.github.app import App
from zerowright.github.oauth import TIMEOUT_SECONDS, OAuthClient
from zerowright.ledger.database import UNAVAILABLE
from zerowright.web.app import create_app
from zerowright.web.server import Server
from zerowright.web.sessions import Sessions
from zerowright.web.setup.checklist import Runner
from zerowright.web.setup.progress import ExistingApp
from zerowright.web.tokens import Token
from zerowright.web.viewers import Viewers

SETUP_POLL_SECONDS = 0.5

log = structlog.get_logger()


def serve(host: str, port: int, with_worker: bool) -> None:
    settings = Settings.load()
    if not settings.has_no_app:
        _require_app(settings)
    services = _prepare(settings, with_worker)
    listener, shutdown = _listen(host, port), shutdown_event()
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    if settings.has_no_app:
        caveat = _why_runs_fail(services) if with_worker else ""
        app = first_start.setup_app(settings, services, url, caveat)
        # The socket stays open throughout, so a request that comes between the two apps only waits.
        setup = {"setup": lambda: Server(app, listener).run()}
        supervise(setup, until=lambda: shutdown.is_set() or settings.app_path.exists())
        if shutdown.is_set():
            return
        settings = Settings.load()
        services = _prepare(settings, with_worker)
    app = receiver(settings, services, with_worker)
    children: dict[str, Callable[[], None]] = {"receiver": lambda: Server(app, listener).run()}
    if with_worker:
        children["worker"] = partial(_work, services)
    log.info("listening", url=url)
    _run(services, children, shutdown)


def worker() -> None:
    settings = Settings.load()
    shutdown = shutdown_event()
    if settings.has_no_app and not settings.app_path.exists():
        _prepare(settings, with_worker=True)  # A sandbox that cannot start is reported now, not after setup.
        log.info(
            "waiting for setup: open the link that `zerowright serve` prints", file=str(settings.app_path)
        )
        while not settings.app_path.exists():
            if shutdown.wait(SETUP_POLL_SECONDS):
                return
        settings = Settings.load()
    _require_app(settings)
    services = _prepare(settings, with_worker=True)
    _run(services, {"worker": partial(_work, services)}, shutdown)


def receiver(settings: Settings, services: Services, with_worker: bool = True) -> Flask:
    """The Flask app that receives webhooks and serves the pages."""
    oauth = OAuthClient(settings.github_api_url, settings.client_id, settings.client_secret)
    sessions = Sessions(services.ledger, settings.read_private_key(), settings.api_token, services.public_url)
    assert isinstance(services.github, App)
    app = ExistingApp(
        settings.app_id,
        services.github.api.with_timeout(TIMEOUT_SECONDS),
        hosts.site_url(settings.github_api_url),
        settings.store_public_url if settings.can_store_public_url else None,
        Runner(with_worker, partial(_why_runs_fail, services)),
    )
    viewers = Viewers(oauth, sessions, Token(settings.api_token))
    return create_app(services, viewers, app, settings.webhook_secret, settings.metrics_token)


def _require_app(settings: Settings) -> None:
    if missing := settings.missing_for_app:
        raise ConfigError(
            f"Set {', '.join(missing)}, from the GitHub App's settings. To create an App, start "
            "`zerowright serve` with none of its variables set. See docs/setup.md."
        )


def _prepare(settings: Settings, with_worker: bool) -> Services:
    services = wire(settings, os.environ, DurableQueue)
    log_setup.configure(services.redact)
    if with_worker:
        # Only a worker needs these. Imported after the fork, they would take more memory.
        from zerowright.engine.queue.consumer import migrate

        import_module("zerowright.engine.worker")
        import_module("github")
        migrate(services.ledger)  # Here a failure ends the command. A worker would be restarted for ever.
        services.sandbox.probe()
        if reason := _why_runs_fail(services):
            log.warning("runs will fail", reason=reason)
    # A connection to the database must not cross a fork.
    services.ledger.engine.dispose()
    # What is loaded by now stays. Collecting it would stall requests, and copy the pages that forks share.
    gc.freeze()
    return services


def _why_runs_fail(services: Services) -> str:
    try:
        harness_for(services.config.runtime_for("worker", "worker"), services.config, services.environ)
    except ConfigError as error:
        return str(error)
    return ""


def _work(services: Services) -> None:
    from zerowright.engine.worker import run_worker

    with run_worker(services):
        log.info("worker ready", pid=os.getpid())
        # SIGTERM kills it with no clean-up: its progress is in the ledger, and its sandboxes die with it.
        Event().wait()


def _run(services: Services, children: Mapping[str, Callable[[], None]], shutdown: Event) -> None:
    supervise(children, until=shutdown.is_set)
    # Our worker can no longer write, so others may take over its jobs without waiting for its timeout.
    with suppress(*UNAVAILABLE):
        remove_dead_workers(services.ledger, services.home)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        fix = "Choose another --host or --port."
        raise ConfigError(f"Cannot listen on {host}:{port}: {error}. {fix}") from None
