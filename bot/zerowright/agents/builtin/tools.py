"""The builtin agent's tools. The model reads their docstrings.

Even the file tools are commands in the sandbox, so no path or symlink can lead them to the host's files.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field
from pydantic_ai import Tool
from pydantic_ai.exceptions import ToolFailed

from zerowright.agents.base import Deadline
from zerowright.sandbox.base import Sandbox, SandboxSpec
from zerowright.sandbox.process import CommandResult

MAX_OUTPUT = 30_000
MAX_LINE = 2_000
MAX_ARGUMENT_BYTES = 100_000
MAX_EDIT_BYTES = 10_000_000
FILE_SECONDS = 60

_SHELL = 'exec "$(command -v bash || echo sh)" -c "$1"'
_IS_FILE = '[ -f "$1" ] || { echo "$1 is not a file. Look for it with the shell." >&2; exit 1; }; exec <"$1"'
_READ_LINES = f'{_IS_FILE}; tail -n "+$2" | head -n "$3" | cut -b -{MAX_LINE + 1} | head -c {2 * MAX_OUTPUT}'
_READ_ALL = f"{_IS_FILE}; head -c {MAX_EDIT_BYTES + 1}"
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat >"$1"'

Positive = Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Toolset:
    sandbox: Sandbox
    spec: SandboxSpec
    deadline: Deadline
    check_runner: Callable[[str], str] | None

    def tools(self) -> list[Tool[object]]:
        writers: list[Callable[..., object]] = [self.shell, self.write_file, self.edit_file]
        writers += [self.run_check] if self.check_runner else []
        return [Tool(self.read_file), *(Tool(writer, sequential=True) for writer in writers)]

    async def shell(self, command: str, timeout_seconds: Positive = 600) -> str:
        """Run a shell command in the repository's root, and get its output and exit code.

        Each call starts a new shell: files persist, but `cd`, variables and background processes do not.
        There is no terminal and no input. The middle of a long output is left out.

        Args:
            command: The command or script.
            timeout_seconds: When to kill it.
        """
        finished = await self._run(self.spec, _SHELL, command, seconds=timeout_seconds)
        if finished.timed_out:
            ending = f"killed after {finished.seconds:.0f} s; narrow the command or raise timeout_seconds"
        else:
            ending = f"exit code {finished.exit_code}"
        return "\n".join([*_truncate(finished.output), f"[{ending}]"])

    async def read_file(self, path: str, start_line: Positive = 1, max_lines: Positive = 1000) -> str:
        """Read a text file. Each line comes after its number and a tab, which are not part of the file.

        Args:
            path: Relative to the repository's root.
            start_line: The first line to show.
            max_lines: How many lines to show at most.
        """
        content = await self._run_on_file(_READ_LINES, path, str(start_line), str(max_lines + 1))
        if b"\0" in content:
            raise ToolFailed(f"{path} is not text. Inspect it with the shell.")
        if not content:
            return "[empty file]" if start_line == 1 else f"[the file ends before line {start_line}]"
        lines = [
            f"{number}\t{line[:MAX_LINE].decode(errors='replace').rstrip(chr(13))}"
            + (" [line cut]" if len(line) > MAX_LINE else "")
            for number, line in enumerate(content.removesuffix(b"\n").split(b"\n"), start_line)
        ]
        shown = _lines_that_fit(lines[:max_lines], MAX_OUTPUT)
        if len(shown) < len(lines):
            shown.append(f"[more follows: read on with start_line={start_line + len(shown)}]")
        return "\n".join(shown)

    async def write_file(self, path: str, content: str) -> str:
        """Create a file, with its folders, or replace all of its content.

        Args:
            path: Relative to the repository's root.
            content: The whole file.
        """
        await self._run_on_file(_WRITE, path, stdin=content.encode(errors="replace"))
        return f"Wrote {path}."

    async def edit_file(self, path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
        """Replace part of a file.

        Args:
            path: Relative to the repository's root.
            old_text: The exact text, with its indentation and enough around it to occur only once.
            new_text: The replacement.
            replace_all: Replace every occurrence.
        """
        if not old_text:
            raise ToolFailed("old_text is empty. Quote the text to replace, or use write_file.")
        content = await self._run_on_file(_READ_ALL, path)
        if len(content) > MAX_EDIT_BYTES:
            raise ToolFailed(f"{path} is over {MAX_EDIT_BYTES // 1_000_000} MB. Edit it with the shell.")
        old, new = old_text.encode(errors="replace"), new_text.encode(errors="replace")
        # The model is not shown carriage returns, so it cannot be expected to write them.
        is_crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
        if is_crlf or (old not in content and _to_crlf(old) in content):
            old, new = _to_crlf(old), _to_crlf(new)
        count = content.count(old)
        if count == 0:
            raise ToolFailed(f"old_text is not in {path}. Read the file, and copy the text exactly.")
        if count > 1 and not replace_all:
            raise ToolFailed(f"old_text occurs {count} times in {path}. Quote more, or set replace_all.")
        await self._run_on_file(_WRITE, path, stdin=content.replace(old, new))
        return f"Edited {path}."

    async def run_check(self, name: str) -> str:
        """Run one of the repository's checks as the host will, in a clean copy. Known results are instant.

        Args:
            name: The check's name, from the list in your job.
        """
        assert self.check_runner
        return await asyncio.to_thread(self.check_runner, name)

    async def _run_on_file(self, script: str, path: str, *arguments: str, stdin: bytes = b"") -> bytes:
        stdout = bytearray()
        without_services = replace(self.spec, launcher=())
        finished = await self._run(
            without_services, script, path, *arguments, stdin=stdin, on_stdout=stdout.extend
        )
        if finished.timed_out:
            raise ToolFailed(f"{path} did not respond in time. Is it an ordinary file?")
        if finished.exit_code:
            raise ToolFailed("\n".join(_truncate(finished.output)))
        return bytes(stdout)

    async def _run(
        self,
        spec: SandboxSpec,
        script: str,
        *arguments: str,
        seconds: float = FILE_SECONDS,
        stdin: bytes = b"",
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> CommandResult:
        encoded = [argument.encode(errors="replace") for argument in arguments]
        if any(b"\0" in argument for argument in encoded):
            raise ToolFailed("A command or path cannot hold a NUL character.")
        if any(len(argument) > MAX_ARGUMENT_BYTES for argument in encoded):
            raise ToolFailed("That is too long for a command. Save it with write_file, then run the file.")
        # `asyncio.run` waits for these threads, so no command outlives a cancelled agent.
        return await asyncio.to_thread(
            self.sandbox.run,
            ["sh", "-c", script, "sh", *(argument.decode() for argument in encoded)],
            spec,
            timeout=min(seconds, self.deadline.remaining()),
            stdin=stdin,
            on_stdout=on_stdout,
        )


def _to_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _truncate(output: str) -> list[str]:
    """Drops the middle of a long output. Keeps more of the end, where test runners print their summary."""
    lines = [line[:MAX_LINE] + " [line cut]" * (len(line) > MAX_LINE) for line in output.splitlines()]
    head = _lines_that_fit(lines, MAX_OUTPUT // 3)
    tail = _lines_that_fit(lines[len(head) :][::-1], MAX_OUTPUT * 2 // 3)[::-1]
    if len(head) + len(tail) == len(lines):
        return lines
    return [*head, "[lines left out: filter the output, or send it to a file and read that]", *tail]


def _lines_that_fit(lines: list[str], characters: int) -> list[str]:
    for count, line in enumerate(lines):
        characters -= len(line) + 1
        if characters < 0:
            return lines[:count]
    return lines
