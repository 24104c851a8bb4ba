"""Answers the host's tool calls until its input ends. A call and its reply are each one line of JSON."""

from __future__ import annotations

import base64
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable
from typing import Any

from . import files, output, processes
from .output import ToolError
from .shell import Shell

FILE_SECONDS = 60


def main() -> None:
    """Serves calls, then kills every process that they started and deletes the saved output."""
    # These handlers let it outlive a command's `kill 0`. Commands would inherit an ignored signal.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGALRM, _time_out)
    processes.adopt_orphans()
    shell = Shell()
    tools: dict[str, Callable[..., str | bytes]] = {"shell": shell.run, "show": output.show}
    tools.update(read=files.read, write=files.write, edit=files.edit, search=files.search)
    try:
        while True:
            if shell.wait_for(sys.stdin.buffer):
                if not (line := sys.stdin.buffer.readline()):
                    return
                call = json.loads(line)
                signal.alarm(0 if call["tool"] == "shell" else FILE_SECONDS)
                print(json.dumps(_reply(tools[call["tool"]], call["arguments"])), flush=True)
    finally:
        processes.kill_descendants()
        shutil.rmtree(output.FOLDER, ignore_errors=True)


def _reply(tool: Callable[..., str | bytes], arguments: dict[str, Any]) -> dict[str, str]:
    try:
        if "path" in arguments:
            arguments["path"] = os.path.expanduser(arguments["path"])  # noqa: PTH111
        result = tool(**arguments)
    except (ToolError, OSError, ValueError) as error:
        return {"error": _encodable(str(error))}
    finally:
        signal.alarm(0)
    if isinstance(result, bytes):
        return {"image": base64.b64encode(result).decode()}
    return {"text": _encodable(result)}


def _encodable(text: str) -> str:
    """Replaces the lone surrogates that stand for bytes of a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def _time_out(*_: object) -> None:
    raise ToolError(f"That took over {FILE_SECONDS} s, and was stopped.")
