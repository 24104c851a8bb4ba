import json
import logging
from base64 import b64encode

import pytest
from terminal import Terminal, reset_logging

from zerowright.cli import log_setup
from zerowright.core.redaction.redactor import MASK
from zerowright.demo import shop
from zerowright.demo.model import AgentScript, change, minor


@pytest.fixture
def own_log(bot, capsys):
    yield lambda: log_setup.configure(bot.services.redact)
    reset_logging()


def test_planted_secrets_are_redacted_on_github_in_slack_in_logs_and_on_the_terminal(
    repo, model, bot, github, slack, own_log, tmp_path, monkeypatch, capsys
):
    own_log()
    secrets = ["ghp_" + "a1B2" * 9, model.key, "AKIA" + "Q7" * 8, b64encode(model.key.encode()).decode()]

    def leak(place):
        return f"{place} {' '.join(secrets)}"

    # Printed in pieces, because a change that holds a secret is never pushed.
    prints = f"\nprint(''.join({list(leak('in-test-output'))}))\n"
    broken = change({"cart.py": f"{prints}def total(prices):\n    return 0\n"})
    fixed = change(
        shop.correct.files, leak("in-summary"), leak("in-pull-title"), [f"echo {leak('in-agent-output')}"]
    )
    finding = minor(
        leak("in-finding"),
        path="cart.py",
        line=3,
        suggestion=leak("in-suggestion"),
        reproduce=f"echo {leak('in-script')}; false",
    )
    model.script(
        worker=[fixed, broken, AgentScript(status=400, error=leak("in-exception"))], reviewer=[finding]
    )
    for _ in range(2):
        repo.open_issue(leak("in-title"), leak("in-body")).label("zero")
        bot.wait_until_idle()
    try:
        raise RuntimeError(leak("in-traceback"))
    except RuntimeError:
        logging.getLogger("some.library").exception("It broke.")

    outputs = {
        "GitHub": github.received_text(),
        "Slack": json.dumps(slack.messages),
        "log": capsys.readouterr().err,
    }
    zerowright = Terminal(tmp_path, monkeypatch, capsys)
    for command in [
        ["list"],
        ["list", "--json"],
        *(["logs", run.id] for run in bot.runs),
        *(["status", run.id, *flags] for run in bot.runs for flags in ([], ["--json"])),
    ]:
        result = zerowright(*command)
        outputs[command[0]] = outputs.get(command[0], "") + result.out + result.err

    expected = {
        "GitHub": ["in-summary", "in-pull-title", "in-finding", "in-exception"],
        "Slack": ["in-title", "in-summary", "in-exception"],
        "log": ["in-exception", "in-traceback"],
        "logs": ["in-agent-output"],
        "status": ["in-summary", "in-test-output", "in-finding", "in-exception"],
        "list": ["in-title"],
    }
    for name, output in outputs.items():
        shown = output.replace("\\", "")
        # Their beginnings, so that one that was cut short is found too.
        assert [secret for secret in secrets if secret[:14] in shown] == [], name
        assert [place for place in expected[name] if f"{place} {MASK}" not in shown] == [], name
