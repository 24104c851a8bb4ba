"""Renders the templates in `prompts/`."""

from collections.abc import Mapping
from functools import lru_cache, partial

import jinja2

from zerowright.core import receipt
from zerowright.core.runs import exchanges, requests
from zerowright.core.surrogates import well_formed
from zerowright.core.text import clip, fenced
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.disk_cache import DiskCache
from zerowright.engine.runs.prompting.instructions import read_instructions
from zerowright.engine.runs.prompting.repository_map import repository_map
from zerowright.engine.runs.prompting.review_diff import review_diff


def render_prompt(claim: RunClaim, template: str, values: Mapping[str, object]) -> str:
    prompt = _prompts(DiskCache(claim.services.home)).get_template(f"{template}.md")
    return well_formed(prompt.render({**_shared_values(claim), **values}))


@lru_cache(maxsize=1)
def _prompts(cache: DiskCache) -> jinja2.Environment:
    prompts = jinja2.Environment(
        loader=jinja2.PackageLoader("zerowright.engine.runs.prompting", "prompts"),
        bytecode_cache=jinja2.MemcachedBytecodeCache(cache),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    prompts.filters.update(fenced=fenced, clip=clip)
    prompts.globals.update(receipt=receipt)
    return prompts


def _shared_values(claim: RunClaim) -> dict[str, object]:
    """What `prompts/parts/` uses. Values that are slow to get, and that few prompts need, are functions."""
    run, mirror = claim.run, claim.mirror
    changes = mirror.changes(run.base, run.head) if run.head != run.base else []
    return {
        "run": run,
        # Notes on what the worktree lacks, such as submodules. Evidence, once it exists, repeats them.
        "absent": [] if run.evidence else claim.environments.external_files.notes(run.head),
        "repository_map": lambda: repository_map(mirror.files(run.head)),
        "changes": changes,
        "whole_diff": partial(review_diff, mirror, run.pins.trusted, run.base, run.head),
        "instructions": read_instructions(mirror, run.pins.trusted, (change.path for change in changes)),
        "hints": exchanges.hints(run),
        "requests": requests.open_requests(run),
        "answers": requests.answers(run),
        "declined": requests.declined(run),
        "open_findings": requests.open_findings(run),
    }
