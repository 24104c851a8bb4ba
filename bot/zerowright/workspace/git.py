"""Runs git with none of the machine's configuration, and with every feature that runs code turned off."""

import base64
import json
import os
import re
import signal
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from urllib.parse import urlsplit

from zerowright.core.errors import DISK_FULL, ConfigError, ZerowrightError

MIN_VERSION = (2, 38)
LOCAL_SECONDS = 300
NETWORK_SECONDS = 1800

# Filters, text converters and diff drivers need no entry: only a config file can define one.
SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "checkout.workers": str(min(os.cpu_count() or 1, 4)),
    "checkout.thresholdForParallelism": "1000",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
# Git may report these and go on as if the object did not exist.
_DAMAGE = re.compile(
    r"^error: (object file .* is empty|inflate: |(index |pack)file |corrupt |.* is corrupt|unable to unpack)",
    re.M,
)
# On a full disk, git often leaves out the cause.
_CANNOT_WRITE = re.compile(
    r"(unable to|could not|couldn't|failed to) (write|create|close|flush)|write error", re.I
)
DISK_HINT = "\nCheck whether the disk is full."
_INSTALL_HELP = "Install git {}.{} or later.".format(*MIN_VERSION)
_INHERITED = {
    *("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "https:http:file",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
_UNCONFIGURED = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1"}


class GitError(ZerowrightError):
    """Git failed."""


class MissingRef(GitError):
    """The remote has no such ref or commit."""


class BranchMoved(GitError):
    """The branch holds commits that the pushed one does not."""


class PushRefused(GitError):
    """The remote declined a push."""


class AccessDenied(PushRefused):
    """The remote did not accept the credentials for a push."""


class MergeConflict(GitError):
    def __init__(self, paths: Iterable[str], tree: str) -> None:
        self.paths = list(paths)
        self.tree = tree
        """The merged tree, with conflict markers."""
        super().__init__(self.paths)

    def __str__(self) -> str:
        return f"The merge conflicts in {', '.join(self.paths)}."


@dataclass(frozen=True)
class Remote:
    url: str
    """An https or http URL, or a local path."""
    token: Callable[[], str] | None = field(default=None, repr=False)
    """Called for each operation, since a run can outlive a token."""
    follow_redirects: bool = True
    """With a token they are never followed, since git would send it on to wherever a redirect points."""
    is_token_new: Callable[[], bool] = field(default=lambda: False, repr=False)
    """Whether the server may still refuse the token only because it has just been made."""

    def __post_init__(self) -> None:
        if not self.local and "@" in urlsplit(self.url).netloc:
            raise ConfigError("A remote's URL must hold no credentials. Give the token separately.")

    @property
    def local(self) -> bool:
        return not self.url.startswith(("https://", "http://"))

    @property
    def address(self) -> str:
        """Absolute if local, so that no folder's name can pass for a host or an option."""
        return str(Path(self.url.removeprefix("file://")).absolute()) if self.local else self.url

    def authorization(self) -> str:
        """The value of the Authorization header, for a remote with a token."""
        assert self.token
        return "Basic " + base64.b64encode(f"x-access-token:{self.token()}".encode()).decode()

    def settings(self) -> dict[str, str]:
        no_redirects = {"http.followRedirects": "false"}
        if self.local or self.token is None:
            return {} if self.follow_redirects else no_redirects
        return {"http.extraHeader": f"Authorization: {self.authorization()}", **no_redirects}


@dataclass(frozen=True)
class GitOutput:
    code: int
    data: bytes
    stderr: str

    @property
    def line(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command run with `-z`, split at each NUL."""
        return os.fsdecode(self.data).split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    folder: Path
    """Where commands start."""
    env: Mapping[str, str] = field(default_factory=dict)
    reads_user_config: bool = False
    """Read the user's and the system's config. Only ever for the user's own checkout."""

    def with_env(self, **env: str | Path) -> "Git":
        added = {name: str(value) for name, value in env.items()}
        return Git(self.folder, {**self.env, **added}, self.reads_user_config)

    def __call__(
        self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,), remote: Remote | None = None
    ) -> GitOutput:
        """Runs one command. An exit status outside `ok` raises `GitError`."""
        argv, seconds = ["git", *args], NETWORK_SECONDS if remote else LOCAL_SECONDS
        env = self._environment(SETTINGS | (remote.settings() if remote else {}))
        try:
            process = Popen(
                argv, cwd=self.folder, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except OSError as error:
            if error.filename == "git" and isinstance(error, FileNotFoundError):
                raise ConfigError(f"git is not on PATH. {_INSTALL_HELP}") from None
            raise GitError(f"git {args[0]} could not start: {error}") from None
        with process:
            try:
                data, stderr = process.communicate(stdin, timeout=seconds)
            except TimeoutExpired:
                raise GitError(f"git {args[0]} took over {seconds} seconds and was stopped.") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        output = GitOutput(process.returncode, data, stderr.decode(errors="replace").strip())
        if output.code not in ok or (_DAMAGE.search(output.stderr) and not self.reads_user_config):
            may_be_full = _CANNOT_WRITE.search(output.stderr) or DISK_FULL.search(output.stderr)
            raise GitError(f"git {args[0]} failed: {output.stderr}{DISK_HINT if may_be_full else ''}")
        return output

    def _environment(self, settings: Mapping[str, str]) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
        env |= _ENVIRONMENT | ({} if self.reads_user_config else _UNCONFIGURED)
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env | dict(self.env)


def version() -> str:
    """Git's version number. Raises `ConfigError` when git is missing or too old."""
    output = Git(Path("/"))("version").line
    found = re.search(r"(\d+)\.(\d+)(\.\d+)?", output)
    if not found or (int(found[1]), int(found[2])) < MIN_VERSION:
        raise ConfigError(f"The git on PATH says `{output}`. {_INSTALL_HELP}")
    return found[0]


def as_alternate(objects: Path) -> str:
    """A value for GIT_ALTERNATE_OBJECT_DIRECTORIES, which git splits at each colon outside quotes."""
    return json.dumps(str(objects), ensure_ascii=False)


def nul_terminated(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{text}\0" for text in fields))
