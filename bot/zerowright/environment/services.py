"""The policy's `services`: servers that start on the sandbox's own loopback before a command.

A service's data folder is created once, as a template. Each command starts the server on a copy of it.
"""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from zerowright.core.errors import ConfigError
from zerowright.core.text import excerpt
from zerowright.environment.fingerprint import digest
from zerowright.environment.service_settings import LOOPBACK, ServiceSettings, read_settings
from zerowright.environment.toolchains import Provided, ToolInstaller
from zerowright.sandbox.base import Mount
from zerowright.sandbox.process import CommandResult
from zerowright.workspace.folder import remove

_TEMPLATES = Path("/run/zero/services")
_NOT_STARTED = 69  # EX_UNAVAILABLE
_NOT_STARTED_HEADING = "A service did not start in the sandbox:"

# The saved PATH keeps a worktree's programs from standing in for the server.
_LAUNCH = f"""template=${{0%/*}}
log=$(mktemp) data=$(mktemp -d)
if ! env -i PATH="$(cat "$template/path")" sh -ec 'cp -R "$0/data/." "$1"; cd "$1"; . "$0/start"' \\
    "$template" "$data" </dev/null >"$log" 2>&1
then
    echo "{_NOT_STARTED_HEADING} ${{template##*/}}." >&2
    tail -n 15 "$log" >&2
    exit {_NOT_STARTED}
fi
exec "$@"
"""
_WAIT = """ &
tries=0
until {ready}; do
    kill -0 $!
    test $((tries += 1)) -lt 2400
    sleep 0.05
done"""


@dataclass(frozen=True)
class _Scripts:
    """Shell scripts that run in the data folder."""

    create: str
    start: str
    """Returns once the server accepts connections."""


def _postgres(settings: ServiceSettings) -> _Scripts:
    def name(text: str) -> str:
        return '"' + text.replace('"', '""') + '"'

    # As in the official image, each user also has a database of its own name.
    users = sorted({*settings.logins, "zero"} - {"postgres"})
    databases = sorted({*settings.databases, *settings.logins} - {"postgres", "template1"})
    statements = [f"CREATE ROLE {name(user)} SUPERUSER LOGIN" for user in users]
    statements += [f"CREATE DATABASE {name(database)}" for database in databases]
    return _Scripts(
        create="initdb -D . -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync --wal-segsize=1 >&2\n"
        f"{_print(statements)} | postgres --single -F -D . -c exit_on_error=on postgres",
        start=f"postgres -D . -F -h {LOOPBACK} -p {settings.port} -k /tmp -c full_page_writes=off"
        + _WAIT.format(ready="grep -qs ^ready postmaster.pid"),
    )


def _mysql(settings: ServiceSettings) -> _Scripts:
    def text(value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"

    statements = [
        f"CREATE DATABASE IF NOT EXISTS `{each.replace('`', '``')}`;" for each in settings.databases
    ]
    for user, password in settings.logins.items():
        account = f"{text(user)}@localhost"
        statements += [
            f"CREATE USER IF NOT EXISTS {account};",
            f"ALTER USER {account} IDENTIFIED BY {text(password)};",
            f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION;",
        ]
    server = (
        'mysqld --no-defaults --datadir="$PWD" --secure-file-priv=NULL --skip-log-bin --innodb-doublewrite=0 '
        "--innodb-use-native-aio=0 --innodb-flush-log-at-trx-commit=0 --loose-innodb-redo-log-capacity=8M"
    )
    return _Scripts(
        create=f"{_print(statements)} >/tmp/init\n{server} --initialize-insecure --init-file=/tmp/init",
        start=f"{server} --bind-address={LOOPBACK} --port={settings.port} --socket=/tmp/mysql.sock "
        "--loose-mysqlx=0 --pid-file=ready" + _WAIT.format(ready="test -s ready"),
    )


def _redis(settings: ServiceSettings) -> _Scripts:
    options = ["--bind", LOOPBACK, "--port", str(settings.port), "--save", ""]
    for user, password in settings.logins.items():
        if user != "default":
            options += ["--user", user, "on", f">{password}" if password else "nopass", "~*", "&*", "+@all"]
        elif password:
            options += ["--requirepass", password]
    return _Scripts(
        create="true",
        start=f"trap 'cat log' EXIT\nredis-server {shlex.join(options)} >log 2>&1"
        + _WAIT.format(ready="grep -qsi 'ready to accept' log"),
    )


_SERVICES: dict[str, Callable[[ServiceSettings], _Scripts]] = {
    "postgres": _postgres,
    "mysql": _mysql,
    "redis": _redis,
}


def add_services(
    services: Sequence[str], env: Mapping[str, str], provided: Provided, installer: ToolInstaller
) -> None:
    """Adds the services to `provided`, which must already hold their programs."""
    main_database = next((service for service in services if service != "redis"), None)
    for service in dict.fromkeys(services):
        if service not in provided.versions:
            continue
        settings = read_settings(service, env, is_main_database=service == main_database)
        try:
            mount = _template(service, _SERVICES[service](settings), provided, installer)
        except ConfigError as error:
            provided.missing.append(str(error))
        except OSError as error:
            provided.missing.append(f"The service `{service}` needs room in {installer.store}: {error}.")
        else:
            provided.mounts.append(mount)
            provided.launcher += _launcher(mount)
            provided.env |= settings.env


def raise_if_not_started(result: CommandResult) -> None:
    """Raises `ConfigError` if a command never ran because a service did not start."""
    if result.exit_code == _NOT_STARTED and result.output.startswith(_NOT_STARTED_HEADING):
        raise ConfigError(
            f"{result.output.strip()}\nCheck that `sandbox.memory_mb` leaves room for it, and that "
            "`sandbox.hosts` and `sandbox.check_hosts` forward no port that it needs."
        )


def _template(service: str, scripts: _Scripts, provided: Provided, installer: ToolInstaller) -> Mount:
    """The service's template folder. It is kept only once a server has started from it."""
    sandbox, cancel = installer.sandbox, installer.cancel
    key = digest(
        [scripts.create, scripts.start, _LAUNCH],
        [provided.versions[service], *map(str, provided.path)],
        [type(sandbox).__name__, sandbox.identity()],
    )
    folder = installer.store.resolve() / "services" / f"{service}-{key}"
    mount = Mount(folder, _TEMPLATES / service)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (folder / ".complete").exists():
            return mount
        installer.progress(f"Preparing {service}")
        remove(folder)
        (folder / "data").mkdir(parents=True)
        (folder / "launch").write_text(_LAUNCH)
        (folder / "start").write_text(scripts.start)
        create = f'printf %s "$PATH" >path\ncd data\n{scripts.create}'
        tools_only = replace(provided, env={})
        result = tools_only.run(create, sandbox, cancel, folder)
        if result.exit_code == 0:
            trial = replace(tools_only, mounts=[*provided.mounts, mount])
            result = trial.run(shlex.join([*_launcher(mount), "true"]), sandbox, cancel)
        if result.exit_code != 0:
            remove(folder)
            raise ConfigError(
                f"The service `{service}` does not start in the sandbox. Check the user, database and port "
                f"(1024 or above) that `env` gives it, or choose another version with `tools.{service}`. "
                f"It said:\n{excerpt(result.output.removeprefix(f'{_NOT_STARTED_HEADING} {service}.'), 800)}"
            )
        (folder / ".complete").touch()
    return mount


def _launcher(template: Mount) -> list[str]:
    return ["/bin/sh", str(template.target / "launch")]


def _print(lines: Sequence[str]) -> str:
    return shlex.join(["printf", r"%s\n", *lines])
