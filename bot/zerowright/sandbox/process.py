"""Feeds and drains a sandbox's process, within limits of time and output."""

import os
import selectors
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Event

from zerowright.core.errors import Cancelled
from zerowright.sandbox.base import CommandResult, SandboxError

KEPT_BYTES = 1 << 20
ENDLESS_BYTES = 256 << 20
KILLED = 137

_CHUNK = 1 << 16
_TICK = 0.05

OutputCallback = Callable[[bytes], None] | None


class OutputBuffer:
    """The head and the tail of a stream, in bounded memory."""

    def __init__(self, limit: int = KEPT_BYTES) -> None:
        self.size = 0
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        space = self._half - len(self._head)
        self._head += chunk[:space]
        self._tail += chunk[space:]
        del self._tail[: -self._half]

    def text(self, *, interrupted: bool = False) -> str:
        """Cuts fall on line ends: the redactor would not recognise half a secret."""
        head, tail = self._head, self._tail
        if self.size > len(head) + len(tail):
            head, tail = _whole_lines(head), tail.partition(b"\n")[2]
            tail = _whole_lines(tail) if interrupted else tail
            head += f"[{self.size - len(head) - len(tail):,} bytes of output left out]\n".encode()
        return (head + tail).decode(errors="replace")


def _whole_lines(data: bytearray) -> bytearray:
    return data[: data.rfind(b"\n") + 1]


def refuse_nul(*words: str) -> None:
    if any("\0" in word for word in words):
        raise SandboxError("A command and its environment cannot hold a NUL character.")


@contextmanager
def if_we_die(script: str, *arguments: str, env: Mapping[str, str]) -> Iterator[None]:
    """Runs `script` should this process end within the block, even by SIGKILL: its pipe then closes."""
    command = ["/bin/sh", "-c", f"read -r _; {script}", "watchdog", *arguments]
    with Popen(
        command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env=env, start_new_session=True
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def pump(
    process: Popen[bytes],
    *,
    cancel: Event,
    timeout: float,
    stdin: bytes,
    on_stdout: OutputCallback,
    on_stderr: OutputCallback,
) -> CommandResult:
    """Return once `process` ends or passes a limit. Whatever happens, the caller then kills what is left."""
    started = time.monotonic()
    transcript = OutputBuffer()
    for chunk in _exchange(process, stdin, on_stdout, on_stderr):
        transcript.add(chunk)
        seconds = time.monotonic() - started
        if cancel.is_set():
            raise Cancelled
        if transcript.size > ENDLESS_BYTES:
            note = f"[stopped: the command wrote more than {ENDLESS_BYTES >> 20} MB of output]\n"
            return CommandResult(KILLED, False, seconds, transcript.text(interrupted=True) + note)
        if seconds > timeout:
            return CommandResult(KILLED, True, seconds, transcript.text(interrupted=True))
    return CommandResult(process.returncode, False, time.monotonic() - started, transcript.text())


def _exchange(
    process: Popen[bytes], stdin: bytes, on_stdout: OutputCallback, on_stderr: OutputCallback
) -> Iterator[bytes]:
    """Yield output until the process ends, and an empty chunk at least every tick."""
    assert process.stdin and process.stdout and process.stderr  # noqa: PT018
    unsent = memoryview(stdin)
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, on_stdout)
        selector.register(process.stderr, selectors.EVENT_READ, on_stderr)
        while selector.get_map():
            for key, _ in selector.select(_TICK):
                if key.fileobj is process.stdin:
                    if not (unsent := _feed(key.fd, unsent)):
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(key.fd, _CHUNK):
                    if key.data:
                        key.data(chunk)
                    yield chunk
                else:
                    selector.unregister(key.fileobj)
            yield b""
    while process.poll() is None:
        time.sleep(0.001)
        yield b""


def _feed(pipe: int, unsent: memoryview) -> memoryview:
    with suppress(BrokenPipeError):  # A command need not read its input.
        return unsent[os.write(pipe, unsent[:_CHUNK]) :]
    return unsent[:0]
