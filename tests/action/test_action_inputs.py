import pytest
from composite import DEFINITION
from hypothesis import given
from hypothesis import strategies as st

from zerowright.action.configure import config_for
from zerowright.action.inputs import Inputs
from zerowright.action.repository import arguments
from zerowright.action.runner import as_plain_text
from zerowright.agents.endpoints import endpoint_for
from zerowright.core.errors import ConfigError


def load(**values):
    return Inputs.load(
        {f"INPUT_{name.upper()}": value for name, value in ({"prompt": "Go"} | values).items()}
    )


def test_every_input_reaches_the_module_and_only_through_the_environment():
    *earlier, last = DEFINITION["runs"]["steps"]
    assert set(last["env"]) - {"PYTHON"} == {f"INPUT_{name.upper()}" for name in Inputs.model_fields}
    assert not any("${{" in step["run"] for step in [*earlier, last])
    assert not any(word in str(earlier) for word in ("key", "token", "webhook"))


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"prompt": " "}, "exactly one"),
        ({"prompt_file": "task.md"}, "exactly one"),
        ({"prompt": "x" * (2**20 + 1)}, "over 1 MB"),
        ({"prompt": "", "prompt_file": "absent.md"}, "Check `prompt-file`"),
        ({"mode": "quick"}, "mode"),
        ({"self_correct": "perhaps"}, "self-correct"),
        ({"post_to": "slack"}, "needs `slack-webhook-url`"),
        ({"context_path": ".", "deliver": "pr", "github_token": "t"}, "for work on the repository"),
        ({"api_key": "k"}, "Set `provider`"),
        ({"provider": "acme", "api_key": "k", "api_key_env": "OPENAI_API_KEY"}, "Set `provider`"),
    ],
)
def test_a_bad_input_is_named(values, advice):
    def prepare():
        inputs = load(**values)
        return inputs.read_task(), config_for(inputs)

    with pytest.raises(ConfigError, match=advice):
        prepare()


@pytest.mark.parametrize(
    ("values", "host"),
    [
        ({"provider": "Anthropic"}, "api.anthropic.com"),
        ({"provider": "gemini"}, "googleapis.com"),
        ({"api_key_env": "OPENROUTER_API_KEY"}, "openrouter.ai"),
        ({"provider": "codex"}, "api.openai.com"),
        ({"provider_api": "anthropic-messages"}, "api.anthropic.com"),
        ({"provider": "openai", "provider_base_url": "https://gateway.example"}, "gateway.example"),
    ],
)
def test_the_key_is_for_the_provider_that_was_named(values, host):
    config = config_for(load(api_key="the-key", **values))
    endpoint = endpoint_for(config.runtimes["default"], config, {"INPUT_API_KEY": "the-key"}, "standard")
    assert host in endpoint.base_url
    assert endpoint.key == "the-key"


def test_inputs_become_flags_and_settings():
    inputs = load(mode="deep", deliver="ship", github_token="t", self_correct="True", image="python:3.12")
    assert arguments(inputs)[4:] == ["--autonomy", "low", "--graph", "critical", "--no-isolation", "--ship"]
    config = config_for(inputs)
    assert (config.runtimes["default"].escalate, config.sandbox.kind) == (True, "container")


@pytest.mark.parametrize("folder", ["work", "work/.git/hooks", "temp", "action", "."])
def test_no_write_root_opens_the_token_or_the_runners_files(folder, tmp_path, monkeypatch):
    (tmp_path / "work/.git").mkdir(parents=True)
    paths = {
        "OUTPUT": "temp/a/out",
        "EVENT_PATH": "temp/b/event",
        "WORKSPACE": "work",
        "ACTION_PATH": "action",
    }
    for name, path in paths.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(tmp_path / path))
    assert config_for(load(add_dir=str(tmp_path / "work/dist"))).sandbox.writable
    with pytest.raises(ConfigError, match="narrower"):
        config_for(load(add_dir=str(tmp_path / folder)))


@given(
    st.lists(st.sampled_from(["::", "#", "##[", "[", "\n", "\r", " ", "\u200b", "\u2028", "a"])).map("".join)
)
def test_no_text_is_a_workflow_command(text):
    assert "##[" not in as_plain_text(text)
    assert all(line.startswith("| ") for line in as_plain_text(text).splitlines())
