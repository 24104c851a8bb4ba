"""Work on the repository, which is `zerowright run`."""

import signal
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from zerowright.action import runner
from zerowright.action.inputs import Inputs
from zerowright.action.outcome import ActionResult
from zerowright.cli.wiring import open_ledger
from zerowright.core.runs.run import Run
from zerowright.github.render import Renderer
from zerowright.ledger import runs
from zerowright.ledger.database import Ledger

_CLI = (sys.executable, "-I", "-m", "zerowright")
_GRAPHS = {"fast": "simple", "smart": "auto", "deep": "critical"}


def arguments(inputs: Inputs) -> list[str]:
    return [
        *("run", "-", "--output-format", inputs.output_format, "--autonomy", inputs.auto),
        *(["--graph", _GRAPHS[inputs.mode]] if inputs.mode else []),
        *([] if inputs.worktree else ["--no-isolation"]),
        *([] if inputs.deliver == "none" else [f"--{inputs.deliver}"]),
    ]


def work(inputs: Inputs, task: str, output_file: Path) -> ActionResult:
    ledger, redact = open_ledger()
    with TemporaryFile() as stdin, output_file.open("wb") as stdout:
        stdin.write(task.encode())
        stdin.seek(0)
        code, complaint = _call(inputs, stdin, stdout, ledger)
    runner.say(output_file.read_text("utf-8", "replace"))

    render, run = Renderer(redact), _the_run(ledger)
    parts = [render("action", run=run)] if run else []
    if complaint or not run:
        complaint = complaint or f"Zerowright ended with status {code}."
        parts.insert(0, render("answer", failed=True, result=complaint))
    facts = run.overview if run else {}
    outputs = {name: str(facts.get(name) or "") for name in ("grade", "branch")}
    return ActionResult(code, redact(complaint or str(facts["summary"])), "\n\n".join(parts), outputs)


def _call(inputs: Inputs, stdin: IO[bytes], stdout: IO[bytes], ledger: Ledger) -> tuple[int, str]:
    """The exit code, and the error that the command ended with."""
    command, last, following = [*_CLI, *arguments(inputs)], deque[str](maxlen=20), None
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE) as process,
    ):
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda number, _: process.send_signal(number))
        for line in process.stderr or ():
            last.append(line.decode(errors="replace"))
            runner.say(last[-1])
            if inputs.stream and not following and (run := _the_run(ledger)):
                following = subprocess.Popen([*_CLI, "logs", "-f", run.id], stdout=subprocess.PIPE)
                pool.submit(_relay, following)
        code = process.wait()
        if following:
            _finish(following)
    complaint = ("\n" + "".join(last)).partition("\nerror: ")[2].strip() if code else ""
    return code if code >= 0 else 128 - code, complaint


def _relay(process: subprocess.Popen[bytes]) -> None:
    for line in process.stdout or ():
        runner.say(line.decode(errors="replace"))


def _finish(following: subprocess.Popen[bytes]) -> None:
    """A run whose process was killed stays active, and would be followed for ever."""
    try:
        following.wait(timeout=20)
    except subprocess.TimeoutExpired:
        following.kill()


def _the_run(ledger: Ledger) -> Run | None:
    with ledger.transaction() as tx:
        return next(iter(runs.newest(tx, 1)), None)
