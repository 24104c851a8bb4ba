"""Detects `make test`. It is the last resort, since it writes no test report."""

import re

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_TARGET = re.compile(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *:(?!:?=)", re.MULTILINE)


def checks(project: Project) -> list[Check]:
    makefile = next(filter(None, map(project.text, _MAKEFILES)), "")
    return [Check(name="make test", run="make test")] if _TEST_TARGET.search(makefile) else []
