"""`demo`: one run of the real server, worker, sandbox and checks, with a fake GitHub, Slack and model."""

import json
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel

from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.errors import ZerowrightError
from zerowright.demo import shop
from zerowright.demo.fakes import Fakes, serving_fakes
from zerowright.demo.github.pulls import FakePull
from zerowright.demo.model import classified

TIMEOUT_SECONDS = 120

console = Console(highlight=False)


def demo(keep: bool) -> None:
    console.print("[bold]Real:[/] the server, worker, ledger, git, sandbox and checks.")
    console.print("[bold]Fakes:[/] GitHub, Slack and the model, whose answers are scripted.\n")
    with (
        tempfile.TemporaryDirectory(prefix="zerowright-demo-") as folder,
        serving_fakes(Path(folder)) as fakes,
        _server(fakes) as log,
    ):
        fakes.model.script(worker=[shop.too_narrow, shop.correct], reviewer=[shop.objection, shop.remark])
        fakes.model.script(conductor=[classified("SIMPLE")])
        policy = {POLICY_PATH: shop.POLICY.replace("graph: simple\n", "")}
        repository = fakes.github.create_repository("shop", shop.FILES | policy)
        started, url = monotonic(), ""
        for entry in _entries(log):
            if entry.get("event") == "listening":
                url = entry["url"]
                fakes.github.webhook_url = f"{url}/webhook"
                console.print(f'A maintainer labels "{shop.TITLE}" with [bold]zero[/].')
                repository.open_issue(shop.TITLE, shop.BODY).label("zero")
            elif "state" in entry:
                console.print(f"[dim]{monotonic() - started:5.1f} s[/]  {entry['event']}")
                if entry["state"] in ("failed", "waiting"):
                    raise ZerowrightError(f"The demo's run did not finish. {entry.get('detail', '')}")
            if fakes.slack.messages:
                break
        _show(repository.only_pull(), fakes.slack.messages[0])
        if keep:
            _keep_serving(url)
        else:
            console.print("To browse this run's pages: [bold]zerowright demo --keep[/]")


def _keep_serving(url: str) -> None:
    console.print(f"\nThe run's pages: [bold]{url}/runs[/]", soft_wrap=True)
    console.print("The fake for GitHub signs you in as a maintainer. Ctrl-C ends the demo.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        signal.pause()


@contextmanager
def _server(fakes: Fakes) -> Iterator[SimpleQueue[str]]:
    """Runs `zerowright serve`, and yields the lines of its log. An empty line marks the end."""
    command = [sys.executable, "-P", "-m", "zerowright", "serve", "--port", "0"]
    lines: SimpleQueue[str] = SimpleQueue()
    with subprocess.Popen(command, env=fakes.environ, stderr=subprocess.PIPE, text=True) as server:

        def read() -> None:
            for line in server.stderr or ():
                lines.put(line)
            lines.put("")

        Thread(target=read, daemon=True).start()
        try:
            yield lines
        finally:
            server.terminate()


def _entries(log: SimpleQueue[str]) -> Iterator[dict[str, Any]]:
    """The server's log, with an empty entry whenever it is quiet."""
    deadline, errors = monotonic() + TIMEOUT_SECONDS, ""
    while monotonic() < deadline:
        try:
            line = log.get(timeout=0.05)
        except Empty:
            line = "{}"
        if not line:
            raise ZerowrightError(errors.removeprefix("error: ").strip())
        if line.startswith("{"):
            yield json.loads(line)
        else:
            errors += line
    raise ZerowrightError(f"The demo did not finish in {TIMEOUT_SECONDS} s. {errors}")


def _show(pull: FakePull, message: dict[str, Any]) -> None:
    check = pull.check()
    assert check
    _panel(f"Pull request #{pull.number}: {pull.title}", pull.body or "")
    inline = [f"`{comment.path}:{comment.line}` {comment.body}" for comment in pull.review_comments]
    _panel("Review", "\n\n".join([pull.reviews[0].body or "", *inline]))
    _panel("Check run: zero", f"**{check.conclusion}**")
    _panel("Slack", message["text"])


def _panel(title: str, markdown: str) -> None:
    without_html = re.sub(r"<!--.*?-->|</?(details|summary|sub)>", "", markdown)
    console.print(Panel(Markdown(without_html), title=title, title_align="left"))
