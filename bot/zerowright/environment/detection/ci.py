"""What a repository's CI does, in a form that does not depend on the CI service."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

UNKNOWN = "$UNKNOWN"
"""Stands for a value that only the CI service knows."""

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")
_TASK_RUNNER = re.compile(r"^(?:make|just|task|(?:(?:ba)?sh )?\S*(?:\.sh|(?:scripts?|bin)/\S+))(?!\S)")
_MAX_LINE_LENGTH = 2000


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def after(self, word: str) -> list[str]:
        """The words that follow this one."""
        return list(self.words[self.words.index(word) + 1 :]) if word in self.words else []

    def values(self, *options: str) -> list[str]:
        """The values given to these options, as `--name value` or `--name=value`, if they are known."""
        found = []
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if name in options:
                found.append(value if equals else following)
        return [value for value in found if value and "$" not in value]


@dataclass(frozen=True)
class Job:
    commands: Sequence[Command]
    versions: Mapping[str, Sequence[str]]
    """Each tool's versions, as the workflow writes them."""
    services: Mapping[str, Mapping[str, str]]
    """Each service, with the variables that name its user, database and port."""


@dataclass(frozen=True)
class Ci:
    jobs: Sequence[Job] = ()
    """The job that most likely runs the ordinary tests is first."""

    def testing(self, folder: str, test_command: str) -> "Ci":
        """The jobs that run tests in this folder, each with only the commands that it runs there."""
        jobs = [
            replace(job, commands=[command for command in job.commands if command.folder == folder])
            for job in self.jobs
        ]
        direct = [job for job in jobs if Ci([job]).commands(test_command)]
        return Ci(direct or [job for job in jobs if Ci([job]).commands(rf"{_TASK_RUNNER.pattern}.*test")])

    def commands(self, pattern: str) -> list[Command]:
        """The first job's commands that match."""
        return [each for job in self.jobs[:1] for each in job.commands if re.search(pattern, each.text)]

    def sole(self, pattern: str) -> Command | None:
        """The command that matches, unless the jobs have several: each may run only a part of the tests."""
        found = [command for job in self.jobs for command in Ci([job]).commands(pattern)]
        return found[0] if len({command.text for command in found}) == 1 else None


def commands_of(script: str, folder: str = "", env: Mapping[str, str] = {}) -> Iterator[Command]:
    """The simple commands of a shell script, each with the folder that earlier `cd`s have led to."""
    for words in _simple_commands(script):
        own = dict(env)
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            own[assignment[1]] = assignment[2]
            words = words[1:]
        if len(words) == 2 and words[0] == "cd":
            folder = posixpath.join(folder, words[1])
        elif words:
            yield Command(words, "" if (path := posixpath.normpath(folder)) == "." else path, own)


def _simple_commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(
            re.sub(r" \d>", " >", line[:_MAX_LINE_LENGTH]), posix=True, punctuation_chars=True
        )
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            continue
        words: list[str] = []
        for token in [*tokens, ";"]:
            if token and not token.strip("();<>|&"):
                yield words
                words = []
            else:
                words.append(token)
