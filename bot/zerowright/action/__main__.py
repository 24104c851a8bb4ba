"""The Action's last step, and the only one that is given secrets."""

import json
import os
import sys
from pathlib import Path
from tempfile import mkdtemp

from zerowright.action import configure, context, repository, runner
from zerowright.action.inputs import Inputs
from zerowright.action.runner import ActionResult
from zerowright.cli.failures import explained
from zerowright.cli.redactors import redactor
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.surrogates import well_formed_json
from zerowright.core.text import clip, one_line
from zerowright.github.personal_token import PersonalToken
from zerowright.github.render import Renderer
from zerowright.sinks.configured import configured_sinks

MAX_SUMMARY = 280
# Small enough for a later step to put in an environment variable, which Linux limits to 128 KB.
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
        run = context.run if inputs.in_context_mode else repository.run
        outcome = run(inputs, task, output_file)
    except Exception as failure:
        if (error := explained(failure)) is None:
            raise
        message = redact(str(error))
        markdown = Renderer(redact)("answer", failed=True, result=message)
        outcome = ActionResult(error.exit_code, message, markdown)
    else:
        _post(inputs, outcome, scratch.name)

    result = redact(outcome.result)
    summary = clip(one_line(result), MAX_SUMMARY)
    if outcome.exit_code:
        runner.annotate("error", clip(result, 2_000))
    runner.add_to_summary(outcome.markdown)
    outputs = {"exit-code": str(outcome.exit_code), "output-file": str(output_file), **outcome.outputs}
    runner.set_outputs(outputs | {"summary": summary, "result": clip(result, MAX_RESULT)})
    return outcome.exit_code


def _post(inputs: Inputs, outcome: ActionResult, key: str) -> None:
    """Posts the result where `post-to` says. A failure is only a warning, since the work is done."""
    try:
        if inputs.post_to == "pr-comment":
            _comment(inputs.github_token, outcome.markdown)
        elif inputs.post_to == "slack" and outcome.notification:
            configured_sinks({}, os.environ)["slack"].sink.send(outcome.notification, key)
    except ZerowrightError as error:
        runner.annotate("warning", redactor()(f"Nothing was posted: {error}"))


def _comment(token: str, body: str) -> None:
    event = json.loads(well_formed_json(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    if not (subject := event.get("pull_request") or event.get("issue")):
        raise ConfigError("this event has no pull request or issue.")
    account = PersonalToken(os.environ["GITHUB_API_URL"], lambda: token)
    repo = account.locate(os.environ["GITHUB_REPOSITORY"])
    account.api_for(repo).send("POST", f"/repos/{repo.name}/issues/{subject['number']}/comments", body=body)


if __name__ == "__main__":
    sys.exit(main())
