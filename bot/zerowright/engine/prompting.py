"""Fills the prompt files. What people, models and tests wrote goes in fenced, as material."""

import jinja2

from zerowright.core.text import clip, fenced

_PROMPTS = jinja2.Environment(
    loader=jinja2.PackageLoader("zerowright.engine", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PROMPTS.filters.update(fenced=fenced, clip=clip)


def prompt(name: str, **values: object) -> str:
    return _PROMPTS.get_template(f"{name}.md").render(values)
