"""One shell that runs all of a node's commands, as a terminal would."""

from __future__ import annotations

import os
import select
import shutil
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from shlex import quote
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from . import processes
from .output import ToolError, new_file, shortened

MAX_SAVED_BYTES = 32 << 20

_POLL_SECONDS = 0.05
_CHUNK = 1 << 16
# The shell reads these on its input and reports on its output. A command gets neither. With `command`,
# a syntax error does not end dash. Options such as `set -e` last for one command.
_START = """_save() {{ export -p >|{state}; }}
trap _save EXIT
if [ -f {state} ]; then command . {state}; cd "$PWD"; fi
"""
_RUN = """command eval {command} </dev/null >{pipe} 2>&1
_status=$?; set +eux; command set +o pipefail; _save; command printf '%s %s\\0' "$_status" "$PWD"
"""
_REPLACED = "A new shell takes over the folder and the exported variables."


class _Output:
    """A command's output, copied from a pipe to a file for as long as any of its processes writes."""

    def __init__(self, number: int) -> None:
        self.path, self.pipe, self.size = new_file(f"{number}.txt"), new_file(f"{number}.pipe"), 0
        self._file = self.path.open("w+b", buffering=0)
        os.mkfifo(self.pipe)
        self._reader = os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK)
        # Without a writer, the pipe would read as ended before the shell has opened it.
        self._writer = os.open(self.pipe, os.O_WRONLY)

    def fileno(self) -> int:
        return self._reader

    def copy(self) -> bool:
        """Copies what is waiting, up to more than a pipe holds. Returns whether more may come."""
        with suppress(BlockingIOError):
            for _ in range(32):
                if not (chunk := os.read(self._reader, _CHUNK)):
                    return False
                if self.size <= MAX_SAVED_BYTES:
                    self._file.write(chunk)
                self.size += len(chunk)
        return True

    def finish(self) -> tuple[str, bool]:
        """The output so far, and whether a background process may add to it."""
        os.close(self._writer)
        self.pipe.unlink(missing_ok=True)
        is_open = self.copy()
        return os.pread(self._file.fileno(), self._file.tell(), 0).decode(errors="replace"), is_open

    def close(self) -> None:
        os.close(self._reader)
        self._file.close()


class Shell:
    """Runs commands in bash, or in sh where there is none. A shell that ends is replaced."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None
        self._outputs: list[_Output] = []
        self._numbers = count(1)
        self._root = Path.cwd()

    def run(self, command: str, seconds: float) -> str:
        """The command's output, followed by notes on how it ended."""
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character.")
        output, shell = _Output(next(self._numbers)), self._running()
        assert shell.stdin
        self._outputs.append(output)
        background = set(processes.descendants()) - {shell.pid}
        script = _RUN.format(command=quote(command), pipe=quote(str(output.pipe)))
        with suppress(BrokenPipeError):
            shell.stdin.write(script.encode(errors="replace"))
            shell.stdin.flush()
        try:
            notes = self._await_end(shell, output, seconds)
        except ToolError as reason:
            processes.kill_descendants(spared=background)
            shell.wait()
            notes = [str(reason), f"The shell was killed too. {_REPLACED}"]
        text, is_open = output.finish()
        shown = shortened(text, output.path)
        if is_open and set(processes.descendants(spared=background)) - {shell.pid}:
            notes.append(f"a background process writes its further output to {output.path}")
        elif str(output.path) not in shown:
            output.path.unlink(missing_ok=True)
        return "\n".join(filter(None, [shown, *(f"[{note}]" for note in notes)]))

    def wait_for(self, *streams: IO[bytes]) -> list[IO[bytes]]:
        """Returns the streams that can be read, after a short wait. Meanwhile it saves commands' output."""
        watched: list[IO[bytes] | _Output] = [*streams, *self._outputs]
        ready = select.select(watched, [], [], _POLL_SECONDS)[0]
        for output in list(self._outputs):
            if output in ready and not output.copy():
                self._outputs.remove(output)
                output.close()
        self._reap()
        return [stream for stream in streams if stream in ready]

    def _running(self) -> Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            program = "bash" if shutil.which("bash") else "sh"
            self._process = Popen([program], stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert self._process.stdin
            self._process.stdin.write(_START.format(state=quote(str(new_file("variables")))).encode())
        return self._process

    def _await_end(self, shell: Popen[bytes], output: _Output, seconds: float) -> list[str]:
        """Raises `ToolError` when the command passes a limit."""
        assert shell.stdout
        deadline, report = time.monotonic() + seconds, b""
        while not report.endswith(b"\0"):
            if shell.returncode is not None:
                return [f"exit code {shell.returncode}", f"The shell has exited. {_REPLACED}"]
            if time.monotonic() > deadline:
                advice = "raise timeout_seconds, or run it in the background with &"
                raise ToolError(f"killed after {seconds:.0f} s: narrow the command, {advice}")
            if output.size > MAX_SAVED_BYTES:
                raise ToolError(f"killed after {MAX_SAVED_BYTES >> 20} MB of output")
            ready = self.wait_for(shell.stdout, sys.stdin.buffer)
            if sys.stdin.buffer in ready:  # The host sends nothing during a command, so it has hung up.
                raise SystemExit
            report += os.read(shell.stdout.fileno(), _CHUNK) if ready else b""
        status, _, folder = report[:-1].decode(errors="replace").partition(" ")
        return [f"exit code {status}", *([f"the shell is in {folder}"] if Path(folder) != self._root else [])]

    def _reap(self) -> None:
        """Collects ended processes: the shell, and adopted ones, which `kill -0` would show as alive."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                if self._process and pid == self._process.pid:
                    killed = os.WIFSIGNALED(status)
                    self._process.returncode = 128 + os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)
