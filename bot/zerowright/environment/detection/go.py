"""Detects a Go project."""

import re

from zerowright.environment.detection.project import Plan, Project

MANIFESTS = ("go.mod",)
PROGRAMS = r"go|gotestsum|golangci-lint|staticcheck"


def plan(project: Project) -> Plan:
    if "go.mod" not in project.paths:
        return Plan()
    requires = re.search(r"^\s*require\b", project.text("go.mod"), re.MULTILINE)
    setup = ["go mod download"] if requires and "vendor/modules.txt" not in project.paths else []
    return Plan(setup, {"go test": 'go test -json ./... > "$ZERO_JUNIT"'})
