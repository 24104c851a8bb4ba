import errno
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPConnection, IncompleteRead
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest
from test_harnesses import APIS, DONE, Bench, command, wait_for
from werkzeug import Request, Response

from zerowright.agents.broker import protocols
from zerowright.agents.broker.server import MAX_REQUEST_BYTES, brokered
from zerowright.agents.broker.upstream import ATTEMPTS, CUTS_IN_A_ROW, LONGEST_WAIT
from zerowright.agents.endpoints import BROKER_PORT, DUMMY_KEY, endpoint_for
from zerowright.agents.runtimes import harness_for
from zerowright.core.config.operator import Config, Runtime
from zerowright.core.errors import AgentFault
from zerowright.demo.model import ScriptedModel
from zerowright.demo.server import serving
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.proxy_bridge import PYTHON

KEY = "-".join(["real", "key", "7" * 20])
MESSAGES = "/v1/messages"
ROUTES = {
    "anthropic-messages": (MESSAGES, "X-Api-Key", KEY),
    "openai-completions": ("/v1/chat/completions", "Authorization", f"Bearer {KEY}"),
    "openai-responses": ("/v1/responses", "Authorization", f"Bearer {KEY}"),
    "google-generative-ai": ("/v1beta/models/m:generateContent", "X-Goog-Api-Key", KEY),
}
FIRST = 'data: {"type": "message_start", "message": {"usage": {"input_tokens": 70}}}\n\n'
LAST = 'data: {"type": "message_stop"}\n\n'


def stream(pieces):
    return Response(iter(pieces), mimetype="text/event-stream")


def failure(status, body="No.", wait=0):
    return Response(body, status, {"Retry-After": str(wait)})


def post(bridge, target=MESSAGES, body="{}", method="POST", headers=()):
    connection = HTTPConnection("127.0.0.1")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.connect(str(bridge))
        dummies = dict.fromkeys(["X-Api-Key", "Authorization", "X-Goog-Api-Key", "Cookie"], DUMMY_KEY)
        connection.request(method, target, body, dummies | dict(headers))
        with connection.getresponse() as reply:
            return SimpleNamespace(status=reply.status, text=reply.read().decode(), head=str(reply.headers))
    finally:
        connection.close()


class BrokerBench(Bench):
    """Stands in for the provider, which gives its `replies` in turn and repeats the last."""

    def respond(self, request):
        request.get_data()
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies[1:] else self.replies[0]
        return reply(request) if not isinstance(reply, Response) else reply

    @property
    def config(self):
        url = self.url + "/v1" * self.kind.startswith("openai")
        connection = {"api": self.kind, "base_url": url, "key_env": "MY_KEY"}
        return Config.model_validate({"connections": {"ours": connection}})

    @contextmanager
    def node(self, key=KEY, **changes):
        endpoint = endpoint_for(Runtime(), self.config, {"MY_KEY": key}, "standard")
        assignment = self.run(SimpleNamespace(run=lambda assignment: assignment))
        with brokered(replace(assignment, **changes), endpoint) as (connected, _):
            yield connected.spec.services[BROKER_PORT]

    def give_up_after(self, requests, **changes):
        """The replies that an agent gets before it crashes, and the fault that its node ends with."""
        with pytest.raises(AgentFault) as caught, self.node(**changes) as bridge:  # noqa: PT012
            replies = [post(bridge) for _ in range(requests)]
            raise AgentFault("crash", "The agent gave up.")
        return replies, caught.value


@pytest.fixture(scope="module")
def sandbox():
    return Bubblewrap({"PATH": os.defpath})


@pytest.fixture
def api():
    return "anthropic-messages"


@pytest.fixture
def bench(api, sandbox, tmp_path):
    bench = BrokerBench(api, None, sandbox, tmp_path)
    bench.requests, bench.replies = [], [Response('{"usage": {"input_tokens": 70, "output_tokens": 7}}')]
    with serving(Request.application(bench.respond)) as bench.url:
        yield bench


@pytest.mark.parametrize("api", APIS)
def test_only_inference_leaves_and_it_bears_the_real_key_alone(bench, api):
    path, header, value = ROUTES[api]
    strays = ["/v1/models", "/v1/files", f"{path}/", f"{path}/batches", f"{path}/../files", f"/x/..{path}"]
    strays += [f"{path}%2f..%2ffiles", "/v1beta/models/..:generateContent", f"{path}#x", bench.url + path]
    strays += [other for other, *_ in ROUTES.values() if other != path]
    with bench.node() as bridge:
        assert {post(bridge, stray).status for stray in strays} == {404}
        assert {post(bridge, path, None, method).status for method in ("GET", "DELETE")} == {501}
        assert post(bridge, f"{path}?key={DUMMY_KEY}&beta=true").status == 200

    [request] = bench.requests
    assert (request.full_path, request.headers[header]) == (f"{path}?beta=true", value)
    assert DUMMY_KEY not in str(request.headers)
    assert [spend.tokens for spend in bench.spent] == [77]


def test_a_bad_request_is_refused_and_the_next_is_served(bench):
    with bench.node() as bridge:
        assert {post(bridge, body=body).status for body in ("", "[]", "{", "[" * 5000)} == {400}
        for length in ("-1", "many", MAX_REQUEST_BYTES + 1):
            assert post(bridge, body=None, headers={"Content-Length": length}).status == 400
        assert post(bridge, body=iter([b'{"model":', b'"m"}'])).status == 200
    assert [request.json for request in bench.requests] == [{"model": "m"}]


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500])
def test_a_key_that_the_provider_quotes_is_never_returned(bench, status):
    pieces = [f"data: bad key {KEY[:9]}", f"{KEY[9:]}, {KEY}\n\n", LAST]
    headers = {"X-Key": KEY, "Retry-After": "0"}
    bench.replies = [lambda _: Response(iter(pieces), status, headers, mimetype="text/event-stream")]
    [reply], fault = bench.give_up_after(1)
    assert "bad key [key], [key]" in reply.text
    assert KEY not in reply.text + reply.head + str(fault) + bench.log


def test_a_placeholder_key_does_not_garble_a_reply(bench):
    bench.replies = [Response('"Start ollama."')]
    with bench.node(key="ollama") as bridge:
        assert post(bridge).text == '"Start ollama."'


def test_a_redirect_does_not_carry_the_key_elsewhere(bench):
    bench.replies = [Response("", 307, {"Location": f"{bench.url}/elsewhere"})]
    with bench.node() as bridge:
        assert "elsewhere" not in post(bridge).head
    assert len(bench.requests) == 1


def test_the_dummy_key_is_worthless_at_the_provider():
    with ScriptedModel() as model:
        assert httpx2.post(model.url + MESSAGES, json={}, headers={"X-Api-Key": DUMMY_KEY}).status_code == 401


def test_a_spent_budget_stops_the_agent_with_400(bench):
    def admit():
        if bench.spent:
            raise AgentFault("limit", "The budget is spent.")

    replies, fault = bench.give_up_after(3, admit=admit)
    assert [reply.status for reply in replies] == [200, 400, 400]
    assert "The budget is spent." in replies[1].text
    assert (fault.kind, len(bench.requests)) == ("limit", 1)


@pytest.mark.parametrize(
    ("reply", "kind", "words", "attempts"),
    [
        (failure(429), "limit", "rate-limited", ATTEMPTS),
        (failure(429, wait=LONGEST_WAIT + 1), "limit", "rate-limited", 1),
        (failure(429, "insufficient_quota"), "limit", "Add credit", 1),
        (failure(529), "provider", "failed", ATTEMPTS),
        (failure(401), "provider", "Set MY_KEY", 1),
    ],
)
def test_failures_are_told_apart_and_retried_within_bounds(bench, reply, kind, words, attempts):
    bench.replies = [reply]
    replies, fault = bench.give_up_after(2)
    assert [reply.status for reply in replies] == [400, 400]
    assert (fault.kind, words in str(fault), len(bench.requests)) == (kind, True, attempts)


def test_an_agent_never_sees_a_failure_that_passes(bench):
    bench.replies[:0] = [failure(429), failure(503)]
    [reply], fault = bench.give_up_after(1)
    assert (reply.status, fault.kind, len(bench.requests), len(bench.spent)) == (200, "crash", 3, 1)


@pytest.mark.parametrize("dropped", [True, False])
def test_a_cut_is_passed_on_as_a_cut_and_charged(bench, dropped):
    def pieces(request):
        yield FIRST
        if dropped:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)

    bench.replies = [lambda request: stream(pieces(request))]
    with bench.node() as bridge:
        for _ in range(CUTS_IN_A_ROW):
            with pytest.raises(IncompleteRead) as cut:
                post(bridge)
            assert cut.value.partial.decode() == FIRST
        assert "cut short" in post(bridge).text
    assert [spend.tokens for spend in bench.spent] == [70] * CUTS_IN_A_ROW


def test_a_reply_streams_and_the_broker_closes_with_the_node_even_in_the_middle_of_it(bench):
    ended, received = Event(), b""

    def pieces():
        yield FIRST
        ended.wait(30)
        yield LAST

    bench.replies = [lambda _: stream(pieces())]
    with socket.socket(socket.AF_UNIX) as agent:
        with bench.node() as bridge:
            agent.connect(str(bridge))
            agent.sendall(b"POST /v1/messages HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}")
            while FIRST.encode() not in received:
                received += agent.recv(1000) or pytest.fail("The broker hung up.")
        ended.set()
        assert b"message_stop" not in agent.recv(1000)
    assert [spend.tokens for spend in bench.spent] == [70]
    assert not bridge.exists()


def test_a_node_that_ends_during_a_backoff_asks_no_more(bench):
    bench.replies = [failure(503, wait=LONGEST_WAIT)]
    with ThreadPoolExecutor() as pool, bench.node() as bridge:
        asking = pool.submit(post, bridge)
        wait_for(lambda: "asking the model again" in bench.log)
    assert isinstance(asking.exception(), ConnectionError)
    assert len(bench.requests) == 1


def test_a_command_with_a_connection_reaches_the_model_by_the_usual_variables(bench):
    ask = "from urllib.request import *; import os; print(os.environ)\n"
    ask += "print(urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', b'{}').read().decode())"
    bench.replies = [Response(json.dumps(DONE))]
    runtime = Runtime(harness="command", command=[str(PYTHON), "-c", ask], connection="ours")

    assert bench.run(harness_for(runtime, bench.config, {"MY_KEY": KEY})).summary == "Fixed."
    assert bench.requests[0].headers["X-Api-Key"] == KEY
    assert f"'ANTHROPIC_API_KEY': '{DUMMY_KEY}'" in bench.log
    assert KEY not in bench.log


def test_the_dummy_key_is_no_way_into_the_broker_of_another_node(bench):
    with bench.node() as bridge:
        tries = f"import socket as s; print(s.socket().connect_ex(('127.0.0.1', {BROKER_PORT})), "
        tries += f"s.socket(s.AF_UNIX).connect_ex('{bridge}')); print('{json.dumps(DONE)}')"
        bench.run(command(str(PYTHON), "-c", tries))
    assert f"{errno.ECONNREFUSED} {errno.ENOENT}\n" in bench.log


def test_tools_that_the_provider_would_run_are_not_passed_on():
    endpoint = endpoint_for(Runtime(), Config(), {"ANTHROPIC_API_KEY": KEY}, "standard")
    own = {"name": "web_search", "input_schema": {}}
    asked = {"mcp_servers": [{}], "tools": [own, {"type": "web_fetch_20250910"}, {"urlContext": {}}]}

    assert json.loads(protocols.call_for(endpoint, MESSAGES, json.dumps(asked).encode()).body) == {
        "tools": [own]
    }
