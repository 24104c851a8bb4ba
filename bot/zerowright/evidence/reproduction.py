"""Runs the `reproduce` script of a reviewer's finding, to confirm or refute the finding."""

from dataclasses import dataclass, field

from zerowright.core.answers import Finding
from zerowright.core.runs.steps import CheckedFinding
from zerowright.core.text import excerpt
from zerowright.environment.environments import Environments

SCRIPT_SECONDS = 300
MAX_SCRIPTS = 20
MAX_SCRIPT_CHARACTERS = 25_000
_CANNOT_EXECUTE = (126, 127)


@dataclass
class Reproducer:
    """Called with a finding, returns it with its script's result. Each distinct script runs once."""

    environments: Environments
    commit: str
    _results: dict[str, dict[str, str]] = field(default_factory=dict)

    def __call__(self, finding: Finding) -> CheckedFinding:
        script = (finding.reproduce or "").strip()
        if script and script not in self._results:
            self._results[script] = self._run(script)
        return CheckedFinding.model_validate(finding.model_dump() | self._results.get(script, {}))

    def _run(self, script: str) -> dict[str, str]:
        if len(self._results) >= MAX_SCRIPTS or len(script) > MAX_SCRIPT_CHARACTERS or "\0" in script:
            return {"script": "cannot run", "output": "The script is too long, or one too many."}
        # A new environment, so that no edit by the reviewer or by another script affects the result.
        with self.environments.prepare(self.commit) as environment:
            if environment.setup_failure:
                return {"script": "cannot run", "output": environment.setup_failure}
            result = environment.shell(script, seconds=SCRIPT_SECONDS, env={"ZERO_JUNIT": "/tmp/report.xml"})
        output = excerpt(result.output, 3_000)
        if result.timed_out or result.exit_code in _CANNOT_EXECUTE:
            return {"script": "cannot run", "output": output}
        return {"script": "fails" if result.exit_code else "passes", "output": output}
