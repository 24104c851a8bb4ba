"""`export`: a run's record as JSON lines, or its patch. The same ledger always gives the same bytes."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, Literal

from zerowright.cli.redactors import redactor
from zerowright.cli.runs.client import client_for
from zerowright.core.errors import ConfigError
from zerowright.core.redaction.redactor import MASK
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.runs.steps import Answered, Classified, Planned, Reviewed, Worked
from zerowright.engine.run_client import RunClient
from zerowright.ledger.run_reader import whole_log

ExportFormat = Literal["trace", "semantic", "patch"]
VERSION = 1

Line = dict[str, object]


def export(run_id: str, kind: ExportFormat, output: Path | None, target: str | None) -> None:
    client, redact = client_for(target, run_id), redactor()
    run = client.find(run_id)
    if kind == "patch":
        patch = client.patch(run)
        texts: Iterator[str] = iter([patch])
        if MASK in patch:
            print(f"warning: this patch has {MASK} in place of what looked like a secret.", file=sys.stderr)
    else:
        lines = _trace(client, run) if kind == "trace" else _semantic(client, run)
        texts = (json.dumps(redact.json_data(line), sort_keys=True) + "\n" for line in lines)
    with _new_file(output) if output else nullcontext(sys.stdout.buffer) as file:
        file.writelines(text.encode(errors="surrogateescape") for text in texts)
        file.flush()


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Deletes the file if the export fails, since half an export would block the next try."""
    try:
        file = path.open("xb")
    except FileExistsError:
        raise ConfigError(f"{path} exists, and an export never overwrites. Name a new file.") from None
    except OSError as error:
        raise ConfigError(f"Cannot create {path}: {error.strerror}. Check --output.") from None
    try:
        with file:
            yield file
    except BaseException:
        path.unlink()
        raise


def _trace(client: RunClient, run: Run) -> Iterator[Line]:
    """The run's order, pins and steps, and every stream of its log but `events`."""
    pins = run.pinned.model_dump(mode="json") if run.pinned else None
    order = run.order.model_dump(mode="json")
    yield {"type": "header", "version": VERSION, "id": run.id, "order": order, "pins": pins}
    yield from ({"type": "step", **step.model_dump(mode="json")} for step in run.steps)
    prompted = set()
    for chunk in whole_log(client, run):
        if chunk.stream == "prompt":
            prompted.add(chunk.address)
        if chunk.stream != "events":
            yield {"type": chunk.stream, "address": chunk.address, "text": chunk.text}
    agent_results = (Classified, Planned, Answered, Worked, Reviewed)
    asked = [step.address for step in run.steps if isinstance(step.result, agent_results)]
    # The step that picks among attempts has no prompt. Each attempt's is under its address.
    prompted |= {address.rpartition("/attempt[")[0] for address in prompted}
    missing = [f"the prompt and output of {address}" for address in asked if address not in prompted]
    yield _footer(run, missing + ([f"evidence for {run.head}"] if run.changed and not run.evidence else []))


def _semantic(client: RunClient, run: Run) -> Iterator[Line]:
    """The `events` stream: what each agent wrote and did, in the same form for every harness."""
    for chunk in whole_log(client, run):
        if chunk.stream == "events":
            for event in map(json.loads, filter(None, chunk.text.split("\n"))):
                yield {"type": event.pop("kind"), "address": chunk.address, **event}
    yield _footer(run, [])


def _footer(run: Run, missing: list[str]) -> Line:
    return {"type": "footer", **run.overview, "complete": run.state not in ACTIVE, "missing": missing}
