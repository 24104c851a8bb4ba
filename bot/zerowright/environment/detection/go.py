"""Detects a Go module."""

import re
import shlex

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Plan, Project, flags

MANIFESTS: tuple[str, ...] = ("go.mod",)
PROGRAMS = r"go|gotestsum|golangci-lint|staticcheck"
TEST_COMMAND = r"^(go test|gotestsum)\b"


def plan(project: Project) -> Plan:
    if not project.has("go.mod"):
        return Plan()
    in_ci = project.ci.sole(TEST_COMMAND)
    tags = flags("-tags", in_ci.values("-tags", "--tags") if in_ci else [])
    run = f'{shlex.join(["go", "test", "-json", *tags])} ./... > "$ZERO_JUNIT"'
    has_code = any(path.endswith(".go") for path in project.paths)
    return Plan(
        [Check(name="go test", run=run)] if has_code else [],
        install=[] if project.has("vendor/modules.txt") else ["go mod download"],
        # Fills the caches of the compiler and `vet`, and runs no test. The check reports any error.
        setup=[f"{shlex.join(['go', 'test', '-exec', 'true', *tags])} ./... > /dev/null || true"],
        includes_subfolders=False,
    )


def tools(project: Project) -> dict[str, str]:
    oldest = re.search(r"(?m)^go (\d+\.\d+(?:\.\d+)?)", project.text("go.mod"))
    return {"go": f">={oldest[1]}" if oldest else ""}
