from run_builders import ON_ISSUE, new_run

from zerowright.cli.runs.report import describe
from zerowright.core.redaction.redactor import Redactor
from zerowright.github.render import Renderer
from zerowright.sources.base import TrackerComment, make_task


def test_the_status_comment_and_the_terminal_say_how_many_of_2000_comments_were_left_out():
    task = make_task("Title", "", [TrackerComment("ann", f"{number:01000}") for number in range(2000)])
    run = new_run(order=ON_ISSUE.model_copy(update={"task": task}))

    for text in (Renderer(Redactor())("status", run=run), describe(run)):
        assert "agents were not given 1,800 older comments" in text
