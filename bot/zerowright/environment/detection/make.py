"""Detects `make test`. It is the last resort, since it writes no test report."""

import re

from zerowright.environment.detection.project import Plan, Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_TARGET = re.compile(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *:(?!:?=)", re.MULTILINE)


def plan(project: Project) -> Plan:
    makefile = next(filter(None, map(project.text, _MAKEFILES)), "")
    return Plan(checks={"make test": "make test"} if _TEST_TARGET.search(makefile) else {})
