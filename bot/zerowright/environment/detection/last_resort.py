"""Detects `make test`, or the test script that CI runs. They come last, since they write no test report."""

import re
import shlex

from zerowright.core.config.policy import Check
from zerowright.environment.detection.ci import Ci
from zerowright.environment.detection.project import Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_TARGET = re.compile(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *:(?!:?=)", re.MULTILINE)
_TEST_SCRIPT = r"^(?:(?:(?:ba)?sh|python3?) )?(?:\./)?((?:[\w-]+/)*(?:run[-_]?)?tests?(?:\.sh|\.py)?)$"


def checks(repository: Project, ci: Ci) -> list[Check]:
    makefile = next(filter(None, map(repository.text, _MAKEFILES)), "")
    if _TEST_TARGET.search(makefile):
        return [Check(name="make test", run="make test")]
    script = ci.testing("", _TEST_SCRIPT).sole(_TEST_SCRIPT)
    if script and repository.has(script.words[-1].removeprefix("./")):
        return [Check(name="tests", run=shlex.join(script.words))]
    return []
