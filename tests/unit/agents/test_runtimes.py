import subprocess
import sys
from typing import get_args

import pytest
from genai_prices import Usage, calc_price
from hypothesis import given
from hypothesis import strategies as st

from zerowright.agents.command import _Stdout
from zerowright.agents.endpoints import VENDORS
from zerowright.agents.keys import secrets
from zerowright.agents.runtimes import describe, harness_for
from zerowright.core.config.operator import Config, Level
from zerowright.core.errors import ConfigError

GATEWAY = {"api": "openai-completions", "base_url": "http://127.0.0.1:1/v1"}


def endpoint(environ, level="standard", **settings):
    config = Config.model_validate(settings)
    return harness_for(config.runtime_for("work", "worker"), config, environ, level).endpoint


@pytest.mark.parametrize("vendor", VENDORS, ids=lambda vendor: vendor.key_env)
@pytest.mark.parametrize("level", get_args(Level))
def test_a_key_alone_picks_its_vendor_and_a_model_with_a_known_price(vendor, level):
    chosen = endpoint({"ANTHROPIC_API_KEY": " ", vendor.key_env: "key\r\n"}, level)
    assert (chosen.vendor, chosen.base_url, chosen.key) == (vendor, vendor.base_url, "key")
    assert calc_price(Usage(input_tokens=1000), chosen.model, provider_api_url=chosen.base_url).total_price


def test_no_key_names_the_four_variables_and_the_file():
    with pytest.raises(ConfigError, match=r"ANTHROPIC.*OPENAI.*GEMINI.*OPENROUTER_API_KEY.*config\.yml"):
        endpoint({})


@pytest.mark.parametrize(("key", "message"), [("", "is not set"), ("ab\u200bc", "holds a character")])
def test_an_unusable_key_names_its_variable(key, message):
    with pytest.raises(ConfigError, match=f"MINE {message}"):
        endpoint({"MINE": key, "OPENAI_API_KEY": "other"}, connections={"a": {**GATEWAY, "key_env": "MINE"}})


def test_the_only_connection_is_used_and_is_not_handed_a_vendors_key():
    chosen = endpoint({"OPENAI_API_KEY": "key"}, connections={"local": GATEWAY})
    assert (chosen.base_url, chosen.key, chosen.model) == (GATEWAY["base_url"], None, "gpt-6.1-terra")


def test_a_connection_to_the_vendor_itself_uses_its_usual_variable():
    assert (
        endpoint({"GEMINI_API_KEY": "key"}, connections={"a": {"api": "google-generative-ai"}}).key == "key"
    )


def test_of_several_connections_the_named_one_is_used():
    connections = {"vendor": {"api": "anthropic-messages"}, "local": GATEWAY}
    chosen = endpoint({}, connections=connections, runtimes={"default": {"connection": "local"}})
    assert chosen.base_url == GATEWAY["base_url"]


@pytest.mark.parametrize(("level", "model"), [("small", "little"), ("standard", "big"), ("senior", "big")])
def test_a_missing_level_falls_back_to_the_runtimes_other_models(level, model):
    runtimes = {"default": {"models": {"small": "little", "senior": "big"}}}
    assert endpoint({"OPENAI_API_KEY": "key"}, level, runtimes=runtimes).model == model
    config = Config.model_validate({"runtimes": runtimes})
    assert describe(config.runtimes["default"], config, level)["model"] == model


def test_a_command_under_an_unknown_users_home_is_not_installed():
    runtimes = {"default": {"harness": "claude", "command": ["~no-such-user/bin/claude"]}}
    with pytest.raises(ConfigError, match="is not installed"):
        endpoint({}, runtimes=runtimes)


def test_secrets_are_all_the_keys_that_could_be_used():
    config = Config.model_validate({"connections": {"a": {**GATEWAY, "key_env": "MINE"}}})
    environ = {"MINE": "one\n", "GEMINI_API_KEY": "two", "OPENAI_API_KEY": "", "PATH": "/bin"}
    assert secrets(config, environ) == ["one", "two"]


def test_checking_a_runtime_imports_no_model_library():
    script = """
import sys
from zerowright.agents.runtimes import harness_for
from zerowright.core.config.operator import Config, Runtime
harness_for(Runtime(), Config(), {"OPENAI_API_KEY": "key"})
assert "pydantic_ai" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@given(
    lines=st.lists(st.sampled_from(["é…", "{}", " {log", "text"])),
    newline=st.sampled_from(["\n", "\r\n"]),
    blanks=st.integers(0, 3),
    size=st.integers(1, 9),
)
def test_a_commands_answer_is_separated_from_its_log_however_the_output_is_chunked(
    lines, newline, blanks, size
):
    output = (newline.join([*lines, '{"é": 1}']) + newline * blanks).encode()
    log = []
    stdout = _Stdout(log.append)
    for start in range(0, len(output), size):
        stdout.feed(output[start : start + size])
    assert stdout.close() == '{"é": 1}\n'
    assert "".join(log).splitlines() == lines
