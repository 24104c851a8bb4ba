import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from zerowright.agents import acp
from zerowright.agents.clis.catalogue import CLIS
from zerowright.agents.clis.output import CliOutput
from zerowright.agents.transcript import Transcript
from zerowright.core.redaction.redactor import Redactor

BLOCKS = [{"type": "text", "text": "Hi."}, {"type": "thinking", "thinking": "Hm."}]
CALL = {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}
UPDATES = [
    {"sessionUpdate": "agent_message_chunk", "content": {"text": "Hi."}},
    {"sessionUpdate": "tool_call", "title": "ls", "rawInput": {}},
    {"sessionUpdate": "tool_call_update", "status": "failed", "content": []},
]
LINES = {
    "claude": [
        {"type": "assistant", "message": {"content": [*BLOCKS, CALL]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "a"}]}},
        {"type": "result", "is_error": False, "result": "Hi."},
    ],
    "codex": [
        {"type": "item.started", "item": {"type": "command_execution", "command": "ls"}},
        {"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": "a"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Hi."}},
        {"type": "turn.failed", "error": {"message": "No."}},
    ],
    "gemini": [
        {"type": "message", "role": "assistant", "content": "Hi."},
        {"type": "tool_use", "tool_name": "ls", "parameters": {}},
        {"type": "tool_result", "status": "success", "output": "a"},
        {"type": "result", "status": "error", "error": {"message": "No."}},
    ],
    "opencode": [
        {"type": "text", "part": {"text": "Hi."}},
        {"type": "tool_use", "part": {"tool": "ls", "state": {"input": {}, "output": "a"}}},
        {"type": "step_finish", "part": {"reason": "stop"}},
    ],
    "pi": [
        {"type": "message_end", "message": {"role": "assistant", "content": BLOCKS}},
        {"type": "tool_execution_start", "toolName": "ls", "args": {}},
        {"type": "tool_execution_end", "toolName": "ls", "result": {"content": BLOCKS}},
        {"type": "agent_end", "messages": [{"stopReason": "error", "errorMessage": "No."}]},
    ],
    "copilot": [
        {"type": "assistant.message", "data": {"content": "Hi."}},
        {"type": "tool.execution_start", "data": {"toolName": "ls", "arguments": {}}},
        {"type": "tool.execution_complete", "data": {"result": {"content": "a"}}},
        {"type": "result", "exitCode": 0},
    ],
    "acp": [{"method": "session/update", "params": {"update": update}} for update in UPDATES],
}
REDACT = Redactor(["held-" + "secret" * 3], [r"ticket-\d+"])

every_cli = pytest.mark.parametrize("name", LINES)
texts = st.text('a \n\0\x1bé\ud800{"\\', max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type") | texts, inner, max_size=2),
    max_leaves=4,
)


def variants(data, odd):
    """`data` with each of its parts in turn replaced by `odd`."""
    yield odd
    if isinstance(data, dict):
        yield from (data | {key: new} for key, part in data.items() for new in variants(part, odd))
    elif isinstance(data, list):
        yield from ([new] for part in data for new in variants(part, odd))


def events_from(name, *chunks):
    """Parses output into events, and fails unless every stored line is JSON that a database accepts."""
    kept = {"raw": [], "events": []}
    log = Transcript(REDACT, str.encode, lambda stream, line: kept[stream].append(json.loads(line.encode())))
    cli = CLIS.get(name)
    parser = CliOutput(
        log, cli.parse_events if cli else acp.parse_events, fragmented=not cli or cli.fragmented
    )
    for chunk in chunks:
        parser.feed(chunk)
    parser.close()
    return kept["events"]


def output(lines):
    return "\n".join(map(json.dumps, lines)).encode()


def test_every_parser_has_sample_lines():
    assert {cli.parse_events for cli in CLIS.values()} == {
        CLIS[name].parse_events for name in LINES if name in CLIS
    }


@every_cli
@settings(max_examples=6)
@given(odd=values)
@example(odd="\ud800")
@example(odd={"type": [None]})
def test_no_value_in_any_place_of_a_line_crashes_a_parser(name, odd):
    events = events_from(name, output(variant for line in LINES[name] for variant in variants(line, odd)))
    assert not [event for event in events if event.get("text", "").startswith("not an event")]


@every_cli
@settings(max_examples=8)
@given(noise=st.binary(max_size=40), cut=st.integers(0, 400))
def test_noise_before_the_events_and_a_chunk_boundary_among_them_lose_nothing(name, noise, cut):
    whole = output(LINES[name])
    clean = events_from(name, whole)
    assert {"text", "tool_call", "tool_result"} <= {event["kind"] for event in clean}
    assert events_from(name, noise + b"\r\n", whole[:cut], whole[cut:])[-len(clean) :] == clean


@every_cli
def test_a_line_that_nests_too_deeply_is_skipped(name):
    for depth in (600, 5000):
        nested = "[" * depth + "]" * depth
        lines = output(variants(LINES[name][1], "HERE")).replace(b'"HERE"', nested.encode())
        assert (
            events_from(name, lines + b"\n", output(LINES[name]))[-1]
            == events_from(name, output(LINES[name]))[-1]
        )
