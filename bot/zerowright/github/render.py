"""Renders the Markdown templates. Each value is redacted, truncated and escaped, unless it is `Markup`."""

from collections.abc import Callable

import jinja2
from markupsafe import Markup

from zerowright.core import receipt
from zerowright.core.graphs import mermaid
from zerowright.core.notification import mark_of
from zerowright.core.redaction.redactor import Redacted, Redactor
from zerowright.core.runs import attempts, reasons, requests
from zerowright.core.runs.checklist import checklist
from zerowright.core.runs.run import Run
from zerowright.core.text import clip, count, fenced, one_line
from zerowright.github import markdown

# GitHub's limit is 65,536, for comments, reviews and check runs alike. The rest is for our marker.
MAX_BODY = 65_000
MAX_TITLE = 120


class Renderer:
    def __init__(self, redact: Redactor, public_url: Callable[[], str] = lambda: "") -> None:
        self.redact = redact
        self._public_url = public_url
        self.text = as_text = self._filter(markdown.text, 1_000)
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader("zerowright.github"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: value if isinstance(value, Markup) else as_text(value),
        )
        self._templates.globals.update(
            checklist=checklist,
            attempts=attempts,
            reasons=reasons,
            receipt=receipt,
            requests=requests,
            mark_of=mark_of,
        )
        self._templates.filters.update(
            code=self._filter(markdown.code, 300),
            cell=self._filter(lambda text: markdown.code(text).replace("|", "\\|"), 200),
            block=self._filter(markdown.block, 6_000),
            prose=self._filter(markdown.prose, 8_000),
            sentence=self._filter(markdown.sentence, 600),
            quote=self._filter(markdown.quote, 8_000),
            counted=count,
            page=lambda run: Markup(self.run_url(run)),
            diagram=lambda run: Markup(fenced(mermaid.draw(*run.current_nodes), "mermaid")),
        )

    def __call__(self, template: str, **values: object) -> Redacted:
        """Renders `templates/TEMPLATE.md`, cut to the length that GitHub accepts."""
        body = self._templates.get_template(f"{template}.md").render(values)
        whole: str = self.redact.markup(body).strip()
        if len(whole) > MAX_BODY:
            # Cut at the end of a line, where no code span is open.
            whole = whole[:MAX_BODY].rpartition("\n")[0] + "\n…"
        return self.redact.markup(whole)

    def run_url(self, run: Run) -> str:
        """The URL of the run's web page. Empty if this server has no public URL."""
        return (url := self._public_url()) and f"{url}/runs/{run.id}"

    def verbatim(self, code: str, language: str) -> Markup | None:
        """A code block that someone will apply. None if it cannot be shown exactly as written."""
        # GitHub stops counting a fence's backticks at 255.
        is_exact = self.redact(code) == code and "`" * 250 not in code
        return Markup(fenced(code, language)) if is_exact else None

    def title(self, text: str) -> Redacted:
        """Redacts, truncates and escapes text as the title of a pull request, commit or check run."""
        return self.plain(one_line(self.redact(text)), MAX_TITLE)

    def branch(self, run: Run) -> str:
        """The name of the run's branch. A new one is named after the task's redacted title."""
        return run.branch(self.title(run.order.task.title))

    def plain(self, text: str, limit: int) -> Redacted:
        """Redacts, truncates and escapes text that is not Markdown, such as a commit message."""
        return self.redact(markdown.plain(clip(self.redact(text), limit)))

    def _filter(self, escape: Callable[..., str], default_limit: int) -> Callable[..., Markup]:
        def apply(value: object, *arguments: str, limit: int = default_limit) -> Markup:
            return Markup(escape(clip(self.redact(str(value)), limit), *arguments))

        return apply
