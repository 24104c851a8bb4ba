"""Detects a Maven or Gradle build."""

import re

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Plan, Project

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

MANIFESTS: tuple[str, ...] = ("pom.xml", *_GRADLE_FILES)
PROGRAMS = r"mvnw?|gradlew?"
TEST_COMMAND = r"^(\./)?(mvnw?|gradlew?) (.* )?(test|verify|package|install|check|build)\b"

# Java ignores the variables that name the sandbox's proxy. The last two options are for Maven 3.9 and later.
_USE_PROXY = (
    'proxy="${HTTPS_PROXY##*/}"; export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -Dhttps.proxyHost=${proxy%:*} '
    "-Dhttps.proxyPort=${proxy##*:} -Daether.connector.http.useSystemProperties=true "
    '-Daether.transport.apache.useSystemProperties=true"'
)
_RESOLVE_ALL = (
    "allprojects { tasks.register('zeroResolve') { doLast { project.configurations"
    ".findAll { it.canBeResolved }.each { it.incoming.artifactView { lenient(true) }.files.files } } } }"
)
_OLDEST_JAVA = re.compile(
    r"(?:<(?:maven\.compiler\.(?:release|source)|java\.version|release)>|JavaVersion\.VERSION_)(?:1[._])?(\d+)"
)


def plan(project: Project) -> Plan:
    if project.has("pom.xml"):
        return _maven(project)
    return _gradle(project) if project.has(*_GRADLE_FILES) else Plan()


def tools(project: Project) -> dict[str, str]:
    build = "".join(map(project.text, MANIFESTS))
    builder = "maven" if project.has("pom.xml") else "gradle"
    tools = {} if project.has({"maven": "mvnw", "gradle": "gradlew"}[builder]) else {builder: ""}
    if toolchain := re.search(r"(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)", build):
        return tools | {"java": toolchain[1]}
    oldest = _OLDEST_JAVA.search(build)
    return tools | {"java": f">={oldest[1]}" if oldest else ""}


def _maven(project: Project) -> Plan:
    mvn = "sh mvnw -B" if project.has("mvnw") else "mvn -B"
    # Surefire downloads its runner only when it has a test class to run, so run no method of every class.
    no_method = "'-Dtest=*Test*#zeroNoSuchTest' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
    reports = "'*/surefire-reports/TEST-*.xml'"
    return Plan(
        [Check(name="maven test", run=_reporting(f"{mvn} -o test -Dmaven.test.failure.ignore", reports))],
        install=[f"{_USE_PROXY}; {mvn} -q --fail-never dependency:go-offline"],
        setup=[f"{_USE_PROXY}; {mvn} -q --fail-never test {no_method}; find . -path {reports} -delete"],
        needs_setup=True,
        serves_other_checks=False,
    )


def _gradle(project: Project) -> Plan:
    gradle = "sh gradlew --no-daemon" if project.has("gradlew") else "gradle --no-daemon"
    run = _reporting(f"{gradle} --offline --continue test --no-build-cache", "'*/test-results/*/TEST-*.xml'")
    script = f'echo "{_RESOLVE_ALL}" > /tmp/resolve.gradle'
    return Plan(
        [Check(name="gradle test", run=run)],
        # A build script is a program that may read any file, so this cannot be `install`.
        setup=[
            f"{_USE_PROXY}; {script}; {gradle} --no-configuration-cache -I /tmp/resolve.gradle zeroResolve"
        ],
        needs_setup=True,
        serves_other_checks=False,
    )


def _reporting(command: str, reports: str) -> str:
    """Runs the command and then, however it ended, copies each module's reports into one folder."""
    copy = f'find . -path {reports} -exec cp --parents -t "$ZERO_JUNIT" {{}} +'
    return f'mkdir -p "$ZERO_JUNIT"; {command} || status=$?; {copy}; exit "${{status:-0}}"'
