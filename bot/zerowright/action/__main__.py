"""The Action's one step with keys."""

import json
import os
import sys
from pathlib import Path
from tempfile import mkdtemp

from zerowright.action import configure, context, repository, runner
from zerowright.action.inputs import Inputs
from zerowright.action.outcome import ActionResult
from zerowright.cli.wiring import redactor
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.text import clip, one_line
from zerowright.github.personal_token import PersonalToken
from zerowright.github.render import Renderer
from zerowright.sinks.configured import configured_sinks

MAX_SUMMARY = 280
# A later step can still take it in a variable, of which Linux allows 128 KB.
MAX_RESULT = 30_000
_SECRETS = ("API_KEY", "PROVIDER_API_KEY", "GITHUB_TOKEN", "SLACK_WEBHOOK_URL")


def main() -> int:
    redact = Redactor(filter(None, (os.environ.get(f"INPUT_{name}", "").strip() for name in _SECRETS)))
    scratch = Path(mkdtemp(prefix="zerowright-run-", dir=os.environ["RUNNER_TEMP"]))
    (output_file := scratch / "output.txt").touch()
    try:
        inputs = Inputs.load(os.environ)
        os.chdir(inputs.working_directory)
        task = inputs.read_task()
        configure.set_up(inputs, scratch / "home")
        work = context.work if inputs.in_context_mode else repository.work
        outcome = work(inputs, task, output_file)
    except ZerowrightError as error:
        words = redact(str(error))
        outcome = ActionResult(error.exit_code, words, Renderer(redact)("answer", failed=True, result=words))
    else:
        _post(inputs, outcome, scratch.name)

    result = redact(outcome.result)
    summary = clip(one_line(result), MAX_SUMMARY)
    if outcome.exit_code:
        runner.annotate("error", clip(result, 2_000))
    runner.summarise(outcome.markdown)
    runner.set_outputs(
        {
            "exit-code": str(outcome.exit_code),
            "output-file": str(output_file),
            "summary": one_line(summary),
            "result": clip(result, MAX_RESULT),
            **outcome.outputs,
        }
    )
    return outcome.exit_code


def _post(inputs: Inputs, outcome: ActionResult, key: str) -> None:
    """A failure here is a warning: the work is done, and the step's status is the run's."""
    try:
        if inputs.post_to == "pr-comment":
            _comment(inputs.github_token, outcome.markdown)
        elif inputs.post_to == "slack" and outcome.notification:
            configured_sinks({}, os.environ)["slack"].sink.send(outcome.notification, key)
    except ZerowrightError as error:
        runner.annotate("warning", redactor()(f"Nothing was posted: {error}"))


def _comment(token: str, body: str) -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if not (subject := event.get("pull_request") or event.get("issue")):
        raise ConfigError("this event has no pull request or issue.")
    account = PersonalToken(os.environ["GITHUB_API_URL"], lambda: token)
    place = account.locate(os.environ["GITHUB_REPOSITORY"])
    account.api_for(place).send("POST", f"/repos/{place.name}/issues/{subject['number']}/comments", body=body)


if __name__ == "__main__":
    sys.exit(main())
