"""The real receiver and worker, wired as `serve` wires them, in the test's own process."""

import time
from contextlib import ExitStack

import requests
import sqlalchemy as sa

from zerowright.cli.server.serve import receiver
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.runs.run import ACTIVE
from zerowright.demo.server import serving
from zerowright.engine.queue.jobs import DurableQueue
from zerowright.engine.worker import run_worker
from zerowright.ledger import runs, tables

API_TOKEN = "-".join(["operator", "0" * 16])
TIMEOUT_SECONDS = 120
UNFINISHED = sa.union_all(
    sa.select(tables.deliveries.c.seq).where(tables.deliveries.c.state == "pending"),
    sa.select(tables.runs.c.seq).where(tables.runs.c.state.in_(ACTIVE)),
    sa.select(tables.outbox.c.seq).where(tables.outbox.c.state == "pending"),
)


def wait_until(condition, seconds=TIMEOUT_SECONDS, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


class Bot:
    def __init__(self, fakes):
        self.fakes = fakes
        self._running = ExitStack()

    def start(self, worker=True):
        settings = Settings.load().model_copy(update={"api_token": API_TOKEN})
        self.services = services = wire(settings, self.fakes.environ, DurableQueue)
        self.ledger = services.ledger
        self._running.callback(services.ledger.engine.dispose)
        self.url = self._running.enter_context(serving(receiver(settings, services)))
        self.fakes.github.webhook_url = f"{self.url}/webhook"
        if worker:
            self._running.enter_context(run_worker(services))

    def stop(self):
        self._running.close()

    def restart(self, worker=True, **config):
        self.stop()
        self.fakes.configure(**config)
        self.start(worker)

    def wait_until_idle(self):
        """Waits until nothing is left to do, the webhooks for the bot's own actions included."""

        def is_idle():
            seen = len(self.fakes.github.deliveries)
            self.fakes.github.wait_for_deliveries()
            return not self.is_busy() and seen == len(self.fakes.github.deliveries)

        wait_until(is_idle)

    def api(self, path, json=None, **form):
        headers = {"Authorization": f"Bearer {API_TOKEN}"}
        reply = requests.post(f"{self.url}/api/{path}", form, json, headers=headers)
        assert reply.ok, reply.text
        return reply.json()

    def rows(self, table):
        with self.ledger.transaction() as tx:
            return tx.execute(sa.select(table).order_by(*table.primary_key)).all()

    @property
    def runs(self):
        with self.ledger.transaction() as tx:
            return [runs.load(tx, row.id) for row in self.rows(tables.runs)]

    @property
    def run(self):
        (only,) = self.runs
        return only

    def is_busy(self):
        with self.ledger.transaction() as tx:
            return bool(tx.execute(UNFINISHED).all())


def status_comment(thread):
    """The text of the bot's comment on an issue or pull request. Fails unless there is exactly one."""
    (comment,) = thread.bot_comments
    return comment.body


def last_bot_comment(thread):
    return thread.bot_comments[-1].body
