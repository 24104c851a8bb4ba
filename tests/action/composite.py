"""Executes a composite action's steps as a runner does, and reads their log for commands."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from ruamel.yaml import YAML

ACTION = Path(__file__).parents[2] / "deploy/action"
DEFINITION = YAML(typ="safe").load(ACTION / "action.yml")


@dataclass
class Job:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)

    @property
    def commands(self):
        return [line for line in re.split("[\r\n]", self.log) if line.lstrip()[:2] == "::" or "##[" in line]


def execute(given, environ, github):
    def expand(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: values.get(found[1], ""), text)

    assert given.keys() <= DEFINITION["inputs"].keys()
    values, job = {f"github.{name}": value for name, value in github.items()}, Job()
    for name, declared in DEFINITION["inputs"].items():
        values[f"inputs.{name}"] = given.get(name, expand(declared.get("default", "")))
    for step in DEFINITION["runs"]["steps"]:
        assert step.keys() <= {"name", "id", "shell", "env", "run"}, "more than this runner knows"
        files = Path(mkdtemp(prefix="_runner_file_commands", dir=environ["RUNNER_TEMP"]))
        own = {name: files / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for path in own.values():
            path.touch()
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=github["workspace"],
            env={**environ, **own, "GITHUB_ACTION_PATH": ACTION}
            | {name: expand(value) for name, value in step["env"].items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=150,
        )
        job.code, job.log = done.returncode, job.log + done.stdout.decode()
        job.summary += own["GITHUB_STEP_SUMMARY"].read_text()
        values |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in _outputs(own["GITHUB_OUTPUT"])}
        if job.code:
            break
    job.outputs = {name: expand(output["value"]) for name, output in DEFINITION["outputs"].items()}
    return job


def _outputs(file):
    lines = iter(file.read_text().splitlines())
    for line in lines:
        name, mark, rest = re.fullmatch("(.+?)(=|<<)(.*)", line).groups()
        yield name, rest if mark == "=" else "\n".join(iter(lines.__next__, rest))
