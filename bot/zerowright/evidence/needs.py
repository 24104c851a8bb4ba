"""Recognises a failure that comes from a service, program, package or version that the sandbox lacks."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.errors import DISK_FULL
from zerowright.core.redaction.invisible import without_colours
from zerowright.environment.builder import REFUSED
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome


class Need(NamedTuple):
    """Something that the sandbox lacks, and the sentence that says how to supply it."""

    kind: Literal["service", "program", "package", "version", "network", "download", "resource"]
    what: str
    fix: str
    package: str = ""


DISK = Need("resource", "disk space", "Free some on Zerowright's machine")
DOWNLOAD = Need(
    "download",
    "a dependency that `setup` could not download",
    "Check its name and version. The operator can list its host under `sandbox.hosts`",
)


class _Service(NamedTuple):
    title: str
    key: str
    """Its name under the policy's `services`. Empty if Zerowright cannot start it."""
    port: int
    words: str
    variables: str = r"(?!)"


_SERVICES = (
    _Service("PostgreSQL", "postgres", 5432, r"postgres|psycopg|\.s\.PGSQL", r"DATABASE_URL|PGHOST"),
    _Service("MySQL", "mysql", 3306, r"mysql|mariadb", r"MYSQL_(?:URL|HOST)"),
    _Service("Redis", "redis", 6379, r"\bredis", r"REDIS_(?:URL|HOST)"),
    _Service("MongoDB", "", 27017, r"mongo"),
    _Service("RabbitMQ", "", 5672, r"rabbitmq|amqp"),
    _Service("Elasticsearch", "", 9200, r"elasticsearch"),
    _Service("Kafka", "", 9092, r"kafka"),
    _Service("Memcached", "", 11211, r"memcache"),
)
_CANNOT_CONNECT = re.compile(
    r"connection refused|ECONNREFUSED|connect call failed|connection to server .{0,200}failed"
    r"|(?:could not|couldn't|can't|cannot|unable to|failed to) connect|could not translate host name"
    r"|error -?\d+ connecting to",
    re.IGNORECASE,
)
_UNAVAILABLE = re.compile(
    r"not (?:set|configured|available|running|reachable|found)|un(?:available|reachable|set)|\bno\b|connect"
    r"|instance|accessible",
    re.IGNORECASE,
)
_NO_PROGRAM = re.compile(
    r"\bspawn(?:Sync)? ([\w.+-]+) ENOENT|exec: \\?\"([\w.+-]+)\\?\": executable file not found"
    r"|\b(?:ba|da)?sh: (?:line )?(?:\d+: )?([\w.+-]+): (?:command )?not found"
    r"|Cannot run program \"([\w.+-]+)\""
    r"|(?:child_exception_type|subprocess\.py)[^\0]{0,400}?No such file or directory: '([\w.+-]+)'"
    r"|No such file or directory: '([\w.+-]+)'\s+\S*subprocess\.py"
)
_NO_PACKAGE = re.compile(
    r"No module named '(\w+)'|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)'"
    r"|cannot load such file -- (\w[\w-]*)(?![\w/-])"
)
_NO_DOCKER = re.compile(
    r"Cannot connect to the Docker daemon|Could not find a (?:valid Docker environment|working container)"
    r"|DockerException: Error while fetching server API version|ENOENT /var/run/docker\.sock"
)
_VERSIONS = {
    "python": r"requires a different Python: .{1,40}? not in '[>=~]*(\d+\.\d+)"
    r"|[Rr]equires Python ?[>=]* ?(\d+\.\d+)",
    "node": r"engine \"node\" is incompatible.{0,60}?Expected version \"\D{0,3}(\d+)"
    r"|[Rr]equires Node(?:\.js)?(?: version)? ?[>=v^]* ?(\d+)|Required: ?\{\"node\":\"\D{0,3}(\d+)",
    "go": r"requires go ?>= ?(\d+\.\d+)",
    "rust": r"requires rustc (\d+\.\d+)",
    "java": r"release version (\d+) not supported|invalid (?:source|target) release: (\d+)",
    "ruby": r"but your Gemfile specified \D{0,3}(\d+\.\d+(?:\.\d+)?)",
}
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|EAI_AGAIN|Network is unreachable"
    r"|Could not resolve host|dial tcp: lookup ",
    re.IGNORECASE,
)
# Maven and Gradle, whose detected `setup` goes on when a download fails.
_NOT_DOWNLOADED = re.compile(r"in offline mode and the artifact|No cached .{0,300}for offline mode")
_NO_MEMORY = re.compile(
    r"Cannot allocate memory|\bENOMEM\b|^(?:E +)?MemoryError|OutOfMemoryError|out of memory"
    r"|memory allocation of \d+ bytes failed"
    r"|signal: (?:killed|9, SIGKILL)|\bKilled$",
    re.MULTILINE,
)


def need_in(output: str, services: Collection[str] = ()) -> Need | None:
    """What a failure's output says is missing. `services` are those that the policy starts."""
    return _need_in(output, tuple(services))


@lru_cache(maxsize=256)  # Grading reads the same failures again after each rerun.
def _need_in(output: str, services: tuple[str, ...]) -> Need | None:
    text = _without_source(output)
    if DISK_FULL.search(text):
        return DISK
    if _NO_MEMORY.search(text):
        return Need("resource", "memory", "Give Zerowright's sandbox more")
    if _NOT_DOWNLOADED.search(text):
        return DOWNLOAD
    if service := _unreachable_service(text):
        return _service_need(service, services)
    if _NO_DOCKER.search(text):
        return Need("service", "Docker", f"Use `services` in {POLICY_PATH}, or leave those tests out")
    if match := _NO_PROGRAM.search(text):
        fix = f"Install it on Zerowright's machine, or with `tools` or `install` in {POLICY_PATH}"
        return Need("program", f"the program `{_captured(match)}`", fix)
    for tool, pattern in _VERSIONS.items():
        if match := re.search(pattern, text):
            fix = f'Add `tools: {{{tool}: "{_captured(match)}"}}` to {POLICY_PATH}'
            return Need("version", f"{tool} {_captured(match)}", fix)
    if match := _NO_PACKAGE.search(text):
        fix = f"Add the command that installs it to `install` in {POLICY_PATH}"
        return Need("package", f"the package `{_captured(match)}`", fix, _captured(match))
    if _NO_NETWORK.search(text):
        return Need("network", "the network", "The operator can list hosts under `sandbox.check_hosts`")
    return None


def need_of(case: CaseResult, services: Collection[str] = ()) -> Need | None:
    """What a test lacked, if it failed, or skipped itself because a service is not there."""
    if case.failures:
        return need_in(case.output, services)
    if case.status is not CaseStatus.SKIPPED:
        return None
    for service in _SERVICES:
        named = re.search(service.words, case.output, re.IGNORECASE) and _UNAVAILABLE.search(case.output)
        is_about_a_driver = re.search(r"import|module|install", case.output, re.IGNORECASE)
        if service.key and (re.search(service.variables, case.output) or (named and not is_about_a_driver)):
            return _service_need(service, services)
    return None


def refused_hosts(outcome: CheckOutcome) -> Need | None:
    """The hosts that the sandbox refused to an `install` or `setup` that then failed."""
    refused = re.search(rf"^{REFUSED} (.+?)\. ", outcome.output, re.MULTILINE)
    if outcome.ending != "setup" or not refused:
        return None
    return Need("network", f"access to {refused[1]}", "The operator can list hosts under `sandbox.hosts`")


def lacked_resources(outcome: CheckOutcome) -> bool:
    """Whether a run that failed shows that it ran out of disk or memory."""
    texts = (outcome.output, *(case.output for case in outcome.cases.values() if case.failures))
    return outcome.has_failure and any(DISK_FULL.search(text) or _NO_MEMORY.search(text) for text in texts)


def _without_source(output: str) -> str:
    """Drops the test's own code, which pytest and jest print, and which may name any error."""
    text = without_colours(output)
    if re.search(r"^E {3}", text, re.MULTILINE):
        return re.sub(r"^(?: {4}|> {3}).*\n", "", text, flags=re.MULTILINE)
    return re.sub(r"^[ >]{1,12}\d+ ?\|.*\n", "", text, flags=re.MULTILINE)


def _unreachable_service(text: str) -> _Service | None:
    if _CANNOT_CONNECT.search(text):
        by_port = (each for each in _SERVICES if re.search(rf"(?:port |[:.]|', ){each.port}\b", text))
        lines = "\n".join(line for line in text.splitlines() if _CANNOT_CONNECT.search(line))
        by_name = (each for each in _SERVICES if re.search(each.words, lines, re.IGNORECASE))
        if service := next(by_port, None) or next(by_name, None):
            return service
    for service in _SERVICES:
        name = f"(?:{service.variables})"
        unset = (
            rf"KeyError: '\w*{name}'|{name}\W{{1,3}}(?:is not|not|must be) (?:set|defined|found)"
            rf"|(?:[Ss]et the|not found:|[Mm]issing) \W?{name}"
        )
        if re.search(unset, text):
            return service
    return None


def _service_need(service: _Service, started: Collection[str]) -> Need:
    if not service.key:
        fix = f"Start it in the check's `run` in {POLICY_PATH}, or leave those tests out"
    elif service.key in started:
        variable = "REDIS_URL" if service.key == "redis" else "DATABASE_URL"
        fix = f"It runs at `${variable}`: point the tests there with `env` in {POLICY_PATH}"
    else:
        fix = f"Add `services: [{', '.join([*started, service.key])}]` to {POLICY_PATH}"
    return Need("service", service.title, fix)


def _captured(match: re.Match[str]) -> str:
    return "".join(filter(None, match.groups()))
