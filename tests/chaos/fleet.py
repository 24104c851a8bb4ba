"""Real `zerowright` processes, to be killed and frozen, and an agent that logs each of its starts."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import requests
import sqlalchemy as sa
from running_bot import API_TOKEN, Bot, status_comment, wait_until

from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.runs.run import ACTIVE
from zerowright.demo import shop
from zerowright.ledger import runs, tables
from zerowright.ledger.database import Ledger
from zerowright.ledger.repo_cache import RepoCache

SLOWEST_RUN_SECONDS = 300
# The agent exits with an error only when it cannot write.
DISK_IS_FULL = re.compile("No space left|disk is full|agent/run` exited with code")
FILES = {
    "cart.py": shop.FILES["cart.py"],
    POLICY_PATH: "graph: simple\nmutants: 0\nchecks: [{name: defined, run: grep -q total cart.py}]\n",
}

# Its edit comes in two halves, and a first half that outlived a crash would show as a second line.
AGENT = r"""#!/bin/bash -e
echo "started $(date +%s.%N)" >&2
prompt=$(cat) summary=Fine. status=done
order=$(echo "$prompt" | grep -o 'order-[0-9]*' | head -n 1)
if [ "$ZERO_ROLE" = worker ]; then echo once >> notes.txt; fi
sleep 0.7
while [ -e "$(dirname "$0")/$order" ]; do sleep 0.2; done
if [ "$ZERO_ROLE" = worker ]; then sed -i "s/> 10/>= 10/" cart.py; fi
case $ZERO_ROLE$prompt in
worker*ask-a-question*) status=blocked summary='Which discount?' ;;
worker*odd-files*)
  summary='Half \ud83d'
  echo text > "$(printf 'caf\351.txt')"
  git init -q nested && echo text > nested/kept.txt
  echo '*.txt text=auto' > .gitattributes && printf 'one\r\n' > lines.txt
  truncate -s 101M dump.bin ;;
esac
printf '{"status": "%s", "summary": "%s", "findings": []}\n' "$status" "$summary"
"""


class Machine:
    """One `serve` or `worker`. On PostgreSQL it has a `ZERO_HOME` of its own."""

    def __init__(self, fakes, name, *arguments):
        self._log = fakes.github.root.with_name(f"{name}.log")
        # If the test itself is killed, this process is killed too.
        self._command = ["setpriv", "--pdeathsig", "KILL", sys.executable, "-m", "zerowright", *arguments]
        self.home = fakes.home.with_name(name) if fakes.database_url else fakes.home
        files = {"ZERO_HOME": str(self.home), "ZERO_CONFIG": str(fakes.home / "config.yml")}
        self._environ = fakes.environ | files | {"ZERO_API_TOKEN": API_TOKEN}
        self._dead = set()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environ, stderr=log, start_new_session=True
            )

    def events(self, name):
        lines = self._log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"event": "{name}"' in line]

    @property
    def worker(self):
        """Its process id, once it is ready."""

        def ready():
            assert self.process.poll() is None, self._log.read_text()
            return {event["pid"] for event in self.events("worker ready")[-1:]} - self._dead

        return wait_until(ready).pop()

    @property
    def is_working(self):
        return any(self.home.glob("worktrees/*"))

    def usage(self):
        """The memory, threads and open files of its worker."""
        process = Path("/proc", str(self.worker))
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return {
            "MB": int(status["RssAnon"].split()[0]) // 1024,
            "threads": int(status["Threads"]),
            "open files": len([*(process / "fd").iterdir()]),
        }

    def kill_worker(self):
        self._dead.add(worker := self.worker)
        os.kill(worker, signal.SIGKILL)

    def kill(self):
        """Kills the whole process group, as a power cut would."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self._dead |= {event["pid"] for event in self.events("worker ready")}


class Fleet(Bot):
    """One `serve`, and any number of `worker`s beside it."""

    def __init__(self, fakes, workers):
        super().__init__(fakes)
        self.agent = fakes.github.root.with_name("agent") / "run"
        self.agent.parent.mkdir()
        self.agent.write_text(AGENT)
        self.agent.chmod(0o755)
        runtime = {"harness": "command", "command": [str(self.agent)]}
        fakes.configure(
            runtimes={"default": runtime}, sandbox={"mounts": [str(self.agent.parent)]}, poll_seconds=5
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.machines = [Machine(fakes, "first", "serve", "--host", "127.0.0.1", "--port", str(self._port))]
        self.machines += [Machine(fakes, f"worker-{number}", "worker") for number in range(workers)]
        self.url = f"http://127.0.0.1:{self._port}"
        self.threads, self.resumes = [], Counter()
        self._names = map("order-{:04}".format, count(1))

    def start(self):
        """Starts all machines at once, so that they race to migrate the database."""
        for machine in self.machines:
            machine.start()
            self._running.callback(machine.kill)
        assert all(machine.worker for machine in self.machines)
        self.ledger = Ledger(self.fakes.home, self.fakes.database_url)
        self._running.callback(self.ledger.engine.dispose)
        wait_until(lambda: RepoCache(self.ledger, "app").get("deliveries"))
        self.fakes.github.webhook_url = f"{self.url}/webhook"

    def order(self, repo, words="", labels=(), held=False):
        """Labels a new issue. The agent of one that is `held` stops half-way, until it is released."""
        issue = repo.open_issue(f"{self._name(held)} {words}", labels=labels)
        self.threads.append(issue)
        return issue.label("zero")

    def order_fix(self, repo):
        """Asks for a fix to a new pull request of two commits, and holds the agent."""
        name = self._name(held=True)
        for text in ("first", "second"):
            repo.commit({f"{name}.txt": text}, branch=name)
        self.threads.append(pull := repo.open_pull(name, name))
        pull.comment(f"/zero fix {name}")
        return pull

    def _name(self, held):
        name = next(self._names)
        if held:
            self.agent.with_name(name).touch()
        return name

    def release(self, thread):
        self.agent.with_name(name_of(thread)).unlink()

    @contextmanager
    def agent_at_work(self, thread):
        """Waits for a held agent to start, or its run to end, and releases it after the block."""
        self.wait_for(thread, lambda run: has_ended(run) or self.starts(run.id))
        yield
        self.release(thread)

    def wait_for(self, thread, condition):
        """Meanwhile it resumes the run, as an operator would, whenever that says that the disk was full."""

        def holds():
            for run in self.runs_on(thread):
                if run.state not in ("failed", "waiting") or not DISK_IS_FULL.search(run.notice):
                    return condition(run)
                with suppress(requests.RequestException, AssertionError):  # It is down, or still full.
                    self.api(f"runs/{run.id}/resume")
                    self.resumes[thread] += 1
            return False

        wait_until(holds, SLOWEST_RUN_SECONDS, every=0.3)

    def run_on(self, thread):
        """Fails unless there is exactly one."""
        (row,) = self.runs_on(thread)
        with self.ledger.transaction() as tx:
            return runs.load(tx, row.id)

    def runs_on(self, thread):
        named = tables.runs.c.order.contains(f'"{thread.html_url}"')
        with self.ledger.transaction() as tx:
            return tx.execute(tables.runs.select().where(named)).all()

    def pulls_for(self, issue):
        return [pull for pull in issue.repo.pulls if (pull.body or "").endswith(f"Closes #{issue.number}")]

    def notices_of(self, thread):
        return [each for each in self.fakes.slack.messages if name_of(thread) in json.dumps(each)]

    def agents(self):
        found = set()
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if bytes(self.agent) in file.read_bytes():
                    found.add(int(file.parent.name))
        return found

    def starts(self, run=None):
        """Each start of an agent, or of one run's: its run, its node's address, and when."""
        query = tables.logs.select().where(tables.logs.c.run == run if run else sa.true())
        with self.ledger.transaction() as tx:
            rows = tx.execute(query).all()
        return [
            (row.run, row.address, float(line.split()[1]))
            for row in rows
            for line in row.text.splitlines()
            if line.startswith("started ")
        ]

    def finish(self):
        for thread in self.threads:
            self.wait_for(thread, has_ended)
        wait_until(lambda: not self.is_busy(), SLOWEST_RUN_SECONDS, every=0.3)
        self.wait_until_idle()

    def assert_nothing_is_doubled(self, thread):
        run, pulls = self.run_on(thread), self.pulls_for(thread)
        assert max(len(thread.bot_comments), len(pulls)) <= 1
        for pull in pulls:
            checks = [each for each in pull.repo.check_runs if each.head_sha == pull.head]
            assert (len(pull.reviews), len(checks), pull.bot_comments) == (1, 1, [])
        with self.ledger.transaction() as tx:
            steps = tx.execute(tables.steps.select().where(tables.steps.c.run == run.id)).all()
            entries = tx.execute(tables.outbox.select().where(tables.outbox.c.run == run.id)).all()
        recorded = {row.address: row.created for row in steps}
        assert [node for _, node, at in self.starts(run.id) if at > recorded.get(node, at)] == []
        notices = sum(bool(entry.sink) for entry in entries)
        assert notices <= 1 + self.resumes[thread]
        assert notices <= len(self.notices_of(thread))

    def repeated_notices(self):
        """Slack cannot be asked what it has, so a notice whose sending was cut short is sent again."""
        return len(self.fakes.slack.messages) - sum(bool(row.sink) for row in self.rows(tables.outbox))

    def assert_done_exactly_once(self, issue, agents=2):
        """Returns its pull request."""
        self.assert_nothing_is_doubled(issue)
        run = self.run_on(issue)
        assert run.verified
        (pull,) = self.pulls_for(issue)
        assert "Ready to merge" in status_comment(issue)
        assert pull.check().conclusion == "success"
        # A failed agent's edit is kept for the resume, unlike a killed one's.
        assert 1 <= pull.file("notes.txt").count("once") <= 1 + self.resumes[issue]
        assert self.notices_of(issue)
        assert self.resumes[issue] or len({node for _, node, _ in self.starts(run.id)}) == agents
        return pull


def has_ended(run):
    return run.state not in ACTIVE


def name_of(thread):
    return thread.title.split()[0]
