"""Reads a service's port, logins and databases from the policy's `env`, and gives the variables to set."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, unquote, urlsplit

LOOPBACK = "127.0.0.1"

_SCHEMES = {"postgres": r"postgres(ql)?|postgis|psql|pgsql", "mysql": r"mysql2?|mariadb", "redis": "redis"}
_PREFIXES = {"postgres": "PG|POSTGRES(QL)?_", "mysql": "MYSQL_(TCP_)?", "redis": "REDIS_"}
_SHARED_PREFIXES = "DB_|DATABASE_"
_SUFFIXES = {
    "host": "HOST|HOSTNAME|SERVER",
    "port": "PORT",
    "user": "USER|USERNAME",
    "password": "PASSWORD|PASS|PWD",
    "database": "DB|DATABASE|NAME|DB_NAME",
}
_DEFAULT_PORTS = {"postgres": 5432, "mysql": 3306, "redis": 6379}
_ADMINISTRATORS = {"postgres": "postgres", "mysql": "root", "redis": "default"}


@dataclass(frozen=True)
class ServiceSettings:
    port: int
    logins: Mapping[str, str]
    """Each user's password, which may be empty."""
    databases: list[str]
    env: Mapping[str, str]
    """The service's usual variables, and those of the policy that had to be pointed at the loopback."""


def read_settings(service: str, env: Mapping[str, str], *, is_main_database: bool) -> ServiceSettings:
    """Variables that name no service, such as `DB_USER` and `DATABASE_URL`, belong to the main database."""
    prefixes = _PREFIXES[service] + (f"|{_SHARED_PREFIXES}" if is_main_database else "")

    def named(part: str) -> dict[str, str]:
        pattern = re.compile(f"(TEST_)?({prefixes})(TEST_)?({_SUFFIXES[part]})")
        return {name: value for name, value in env.items() if value and pattern.fullmatch(name)}

    urls = dict(_local_urls(service, env))
    given_ports = [*(str(url.port) for url in urls.values()), *named("port").values()]
    port = next(
        (int(each) for each in given_ports if re.fullmatch("[0-9]{1,5}", each)), _DEFAULT_PORTS[service]
    )

    administrator, password = _ADMINISTRATORS[service], next(iter(named("password").values()), "")
    logins = dict.fromkeys(named("user").values(), password) or {administrator: password}
    if service == "mysql" and "MYSQL_ROOT_PASSWORD" in env:
        logins[administrator] = env["MYSQL_ROOT_PASSWORD"]
    for url in urls.values():
        user = unquote(url.username or "") or administrator
        logins = {user: "", **logins, **({user: unquote(url.password)} if url.password else {})}

    in_urls = (unquote(url.path[1:]) for url in urls.values())
    databases = list(dict.fromkeys(filter(None, [*in_urls, *named("database").values()])))
    databases = databases or ["0" if service == "redis" else "test"]

    user = next(iter(logins))
    usual = _usual_variables(service, port, user, logins[user], databases[0], is_main_database)
    variables = {name: value for name, value in usual.items() if name not in env}
    variables |= {name: LOOPBACK for name, host in named("host").items() if _needs_rewriting(host)}
    variables |= dict.fromkeys(named("port"), str(port))
    variables |= {name: _pointed_at(env[name], url, port) for name, url in urls.items()}
    return ServiceSettings(port, {administrator: "", **logins}, databases, variables)


def _local_urls(service: str, env: Mapping[str, str]) -> Iterator[tuple[str, SplitResult]]:
    """The service's URLs, apart from those on a real host elsewhere."""
    for name, value in env.items():
        with suppress(ValueError):
            url = urlsplit(value.removeprefix("jdbc:"))
            host, _ = url.hostname or "", url.port  # Reading the port validates it.
            is_local = host in ("localhost", LOOPBACK) or _needs_rewriting(host)
            if is_local and re.fullmatch(_SCHEMES[service], url.scheme.partition("+")[0]):
                yield name, url


def _needs_rewriting(host: str) -> bool:
    """True for a CI container's name, such as `db`, and for local addresses where nothing listens."""
    return host in ("::1", "0.0.0.0") or (host != "localhost" and bool(re.fullmatch(r"[\w-]+", host)))


def _pointed_at(text: str, url: SplitResult, port: int) -> str:
    login, at, _ = url.netloc.rpartition("@")
    return text.replace(f"//{url.netloc}", f"//{login}{at}{LOOPBACK}:{port}", 1)


def _usual_variables(
    service: str, port: int, user: str, password: str, database: str, is_main_database: bool
) -> dict[str, str]:
    login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
    location = f"{LOOPBACK}:{port}/{quote(database, safe='')}"
    if service == "redis":
        return {"REDIS_URL": f"redis://{login}@{location}" if password else f"redis://{location}"}
    if service == "postgres":
        url = f"postgresql://{login}@{location}"
        own = {"PGHOST": LOOPBACK, "PGPORT": str(port), "PGUSER": user, "PGDATABASE": database}
        own["POSTGRES_URL"] = url
    else:
        url = f"mysql://{login}@{location}"
        own = {"MYSQL_HOST": LOOPBACK, "MYSQL_TCP_PORT": str(port), "MYSQL_UNIX_PORT": "/tmp/mysql.sock"}
        own["MYSQL_URL"] = url
    return own | ({"DATABASE_URL": url} if is_main_database else {})
