import errno
import gzip
import json
import os
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread
from types import SimpleNamespace

import pytest
import requests
from structlog.testing import capture_logs
from test_harnesses import APIS, DONE, HarnessDriver, command, wait_for
from werkzeug import Request, Response

from zerowright.agents import retries
from zerowright.agents.broker.protocols import ProviderRequest, ReplyParser
from zerowright.agents.broker.server import MAX_REQUEST_BYTES, brokered
from zerowright.agents.broker.upstream import MAX_INTERRUPTIONS
from zerowright.agents.endpoints import BROKER_PORT, DUMMY_KEY, OPENAI, Endpoint, endpoint_for
from zerowright.agents.retries import ATTEMPTS, ATTEMPTS_BEFORE_POSTPONING, MAX_WAIT_SECONDS
from zerowright.agents.runtimes import harness_for
from zerowright.core.config.operator import Config, Price, Runtime
from zerowright.core.errors import AgentFault, ConfigError
from zerowright.demo.model import ScriptedModel
from zerowright.demo.server import proxy_page, serving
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


def stream(chunks):
    return Response(iter(chunks), mimetype="text/event-stream")


def failure(status, body="No.", wait=0):
    return Response(body, status, {"Retry-After": str(wait)})


def post(broker, target=MESSAGES, body="{}", method="POST", headers=()):
    connection = HTTPConnection("127.0.0.1")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.connect(str(broker))
        dummy_keys = dict.fromkeys(["X-Api-Key", "Authorization", "X-Goog-Api-Key", "Cookie"], DUMMY_KEY)
        connection.request(method, target, body, dummy_keys | dict(headers))
        with connection.getresponse() as reply:
            return SimpleNamespace(status=reply.status, text=reply.read().decode(), head=str(reply.headers))
    finally:
        connection.close()


class BrokerDriver(HarnessDriver):
    """Runs a broker against a fake provider, which sends `replies` in order and repeats the last."""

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

    def crash_after(self, requests, **changes):
        """The replies that an agent gets before it crashes, and the fault that its node ends with."""
        with pytest.raises(AgentFault) as caught, self.node(**changes) as broker:  # noqa: PT012
            replies = [post(broker) for _ in range(requests)]
            raise AgentFault("crash", "The agent crashed.")
        return replies, caught.value


@pytest.fixture(scope="module")
def sandbox():
    return Bubblewrap({"PATH": os.defpath})


@pytest.fixture
def api():
    return "anthropic-messages"


@pytest.fixture
def driver(api, sandbox, tmp_path):
    driver = BrokerDriver(api, None, sandbox, tmp_path)
    driver.requests, driver.replies = [], [Response('{"usage": {"input_tokens": 70, "output_tokens": 7}}')]
    with serving(Request.application(driver.respond)) as driver.url:
        yield driver


@pytest.fixture
def certificate(tmp_path):
    """The files of a certificate for 127.0.0.1 and of its key."""
    create = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    names = ["-subj", "/CN=provider", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*create.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    return str(tmp_path / "cert"), str(tmp_path / "key")


@pytest.fixture
def tls_provider(certificate):
    """The URL of an https server, and its self-signed certificate."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"https://127.0.0.1:{server.server_port}", certificate[0]
        server.shutdown()


@pytest.mark.parametrize("api", APIS)
def test_only_inference_requests_are_forwarded_and_only_with_the_real_key(driver, api):
    path, header, value = ROUTES[api]
    other_paths = [
        "/v1/models",
        "/v1/files",
        f"{path}/",
        f"{path}/batches",
        f"{path}/../files",
        f"/x/..{path}",
    ]
    other_paths += [
        f"{path}%2f..%2ffiles",
        "/v1beta/models/..:generateContent",
        f"{path}#x",
        driver.url + path,
    ]
    other_paths += [other for other, *_ in ROUTES.values() if other != path]
    with driver.node() as broker:
        assert {post(broker, other).status for other in other_paths} == {404}
        assert {post(broker, path, None, method).status for method in ("GET", "DELETE")} == {501}
        assert post(broker, f"{path}?key={DUMMY_KEY}&beta=true").status == 200

    [request] = driver.requests
    assert (request.full_path, request.headers[header]) == (f"{path}?beta=true", value)
    assert DUMMY_KEY not in str(request.headers)
    assert [spend.tokens for spend in driver.spent] == [77]


def test_a_bad_request_is_refused_and_the_next_is_served(driver):
    with driver.node() as broker:
        assert {post(broker, body=body).status for body in ("", "[]", "{", "[" * 5000)} == {400}
        for length in ("-1", "many", MAX_REQUEST_BYTES + 1):
            assert post(broker, body=None, headers={"Content-Length": length}).status == 400
        assert post(broker, body=iter([b'{"model":', b'"m"}'])).status == 200
    assert [request.json for request in driver.requests] == [{"model": "m"}]


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500])
def test_a_key_that_the_provider_quotes_is_never_returned(driver, status):
    chunks = [f"data: bad key {KEY[:9]}", f"{KEY[9:]}, {KEY}\n\n", LAST]
    headers = {"X-Key": KEY, "Retry-After": "0"}
    driver.replies = [lambda _: Response(iter(chunks), status, headers, mimetype="text/event-stream")]
    [reply], fault = driver.crash_after(1)
    assert "bad key [key], [key]" in reply.text
    assert KEY not in reply.text + reply.head + str(fault) + driver.log


def test_a_key_that_the_provider_quotes_with_json_escapes_is_not_returned(driver):
    quoted = [rf"{KEY}\/a+b=", rf"{KEY}/a\u002Bb\u003d", rf"{KEY}\\\/a\\u002bb="]
    driver.replies = [failure(400, " ".join(quoted))]
    with driver.node(key=f"{KEY}/a+b=") as broker:
        assert post(broker).text == "[key] [key] [key]"


def test_an_unexpected_error_goes_to_the_log_and_not_straight_to_stderr(driver, capsys):
    def check_budget():
        raise RuntimeError("The ledger is gone.")

    node = driver.node(check_budget=check_budget)
    with capture_logs() as logged, node as broker, pytest.raises(ConnectionError):
        post(broker)
    assert ([entry["exc_info"] for entry in logged], capsys.readouterr().err) == ([True], "")


def test_a_placeholder_key_does_not_garble_a_reply(driver):
    driver.replies = [Response('"Start ollama."')]
    with driver.node(key="ollama") as broker:
        assert post(broker).text == '"Start ollama."'


def test_a_redirect_does_not_carry_the_key_elsewhere(driver):
    driver.replies = [Response("", 307, {"Location": f"{driver.url}/elsewhere"})]
    with driver.node() as broker:
        assert "elsewhere" not in post(broker).head
    assert len(driver.requests) == 1


def test_the_provider_rejects_the_dummy_key():
    with ScriptedModel() as model:
        assert (
            requests.post(model.url + MESSAGES, json={}, headers={"X-Api-Key": DUMMY_KEY}).status_code == 401
        )


def test_a_spent_budget_stops_the_agent_with_400(driver):
    def check_budget():
        if driver.spent:
            raise AgentFault("limit", "The budget is spent.")

    replies, fault = driver.crash_after(3, check_budget=check_budget)
    assert [reply.status for reply in replies] == [200, 400, 400]
    assert "The budget is spent." in replies[1].text
    assert (fault.kind, len(driver.requests)) == ("limit", 1)


@pytest.mark.parametrize(
    ("reply", "kind", "words", "attempts"),
    [
        (failure(429), "limit", "rate-limited", ATTEMPTS),
        (failure(429, wait=MAX_WAIT_SECONDS + 1), "limit", "rate-limited", 1),
        (failure(429, "insufficient_quota"), "limit", "Add credit", 1),
        (failure(500), "provider", "failed", ATTEMPTS),
        (failure(529), "provider", "overloaded", ATTEMPTS_BEFORE_POSTPONING),
        (failure(401), "provider", "Set MY_KEY", 1),
    ],
)
def test_failures_are_told_apart_and_retried_within_bounds(driver, reply, kind, words, attempts):
    driver.replies = [reply]
    replies, fault = driver.crash_after(2)
    assert [reply.status for reply in replies] == [400, 400]
    assert (fault.kind, words in str(fault), len(driver.requests)) == (kind, True, attempts)


def test_an_agent_never_sees_a_transient_failure(driver):
    driver.replies[:0] = [failure(429), failure(503)]
    [reply], fault = driver.crash_after(1)
    assert (reply.status, fault.kind, len(driver.requests), len(driver.spent)) == (200, "crash", 3, 1)


@pytest.mark.parametrize("dropped", [True, False])
def test_an_interrupted_reply_is_interrupted_for_the_agent_too_and_charged(driver, dropped):
    def chunks(request):
        yield FIRST
        if dropped:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)

    driver.replies = [lambda request: stream(chunks(request))]
    with driver.node() as broker:
        for _ in range(MAX_INTERRUPTIONS):
            with pytest.raises(IncompleteRead) as cut:
                post(broker)
            assert cut.value.partial.decode() == FIRST
        assert "cut short" in post(broker).text
    assert [spend.tokens for spend in driver.spent] == [70] * MAX_INTERRUPTIONS


def test_a_reply_streams_and_the_broker_closes_with_the_node_even_in_the_middle_of_it(driver):
    ended, received = Event(), b""

    def chunks():
        yield FIRST
        ended.wait(30)
        yield LAST

    driver.replies = [lambda _: stream(chunks())]
    with socket.socket(socket.AF_UNIX) as agent:
        with driver.node() as broker:
            agent.connect(str(broker))
            agent.sendall(b"POST /v1/messages HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}")
            while FIRST.encode() not in received:
                received += agent.recv(1000) or pytest.fail("The broker hung up.")
        ended.set()
        assert b"message_stop" not in agent.recv(1000)
    assert [spend.tokens for spend in driver.spent] == [70]
    assert not broker.exists()


def test_a_node_that_ends_before_the_reply_starts_hangs_up_on_the_provider(driver):
    hung_up = Event()

    def wait_for_hang_up(request):
        request.environ["werkzeug.socket"].settimeout(30)
        if not request.environ["werkzeug.socket"].recv(1):
            hung_up.set()
        return Response("{}")

    driver.replies = [wait_for_hang_up]
    with ThreadPoolExecutor() as pool, driver.node() as broker:
        pending = pool.submit(post, broker)
        wait_for(lambda: driver.requests)
    assert hung_up.wait(30)
    assert isinstance(pending.exception(), ConnectionError)


def test_a_stream_without_chunked_encoding_is_passed_on_as_it_arrives(driver):
    ended, received = Event(), b""

    def chunks():
        yield FIRST
        ended.wait(30)
        yield LAST

    driver.replies = [Response(chunks(), 200, {"Content-Length": len(FIRST + LAST)}, "text/event-stream")]
    with socket.socket(socket.AF_UNIX) as agent, driver.node() as broker:
        agent.connect(str(broker))
        agent.sendall(b"POST /v1/messages HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}")
        while FIRST.encode() not in received:
            received += agent.recv(1000) or pytest.fail("The broker hung up.")
        assert LAST.encode() not in received
        ended.set()


@pytest.mark.parametrize("status", [200, 400])
def test_a_compressed_reply_is_decoded_before_the_key_is_masked(driver, status):
    driver.replies = [Response(gzip.compress(f'"{KEY}"'.encode()), status, {"Content-Encoding": "gzip"})]
    with driver.node() as broker:
        assert post(broker).text == '"[key]"'


def test_an_unreachable_provider_is_reported_with_the_cause(driver, closed_url, monkeypatch):
    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    driver.url = closed_url
    _, fault = driver.crash_after(1)
    assert str(fault).endswith("`base_url`. ([Errno 111] Connection refused)")


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
def test_the_hosts_proxy_variables_are_honoured(driver, closed_url, monkeypatch, variable):
    provider, driver.url = driver.url, closed_url
    monkeypatch.setenv(variable, provider)
    with driver.node() as broker:
        assert post(broker).status == 200

    driver.url = provider
    monkeypatch.setenv(variable, closed_url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with driver.node() as broker:
        assert post(broker).status == 200
    assert [request.host_url for request in driver.requests] == [f"{closed_url}/", f"{provider}/"]


@pytest.mark.parametrize("api", ["openai-completions"])
def test_netrc_does_not_replace_the_key(driver, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login operator password unused")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with driver.node() as broker:
        post(broker, "/v1/chat/completions")
    assert driver.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_providers_certificate_is_verified_against_ssl_cert_file(driver, tls_provider, monkeypatch):
    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    driver.url, certificate = tls_provider
    with driver.node() as broker:
        assert "CERTIFICATE_VERIFY_FAILED" in post(broker).text
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with driver.node() as broker:
        assert post(broker).status == 200


def test_a_node_that_ends_during_a_backoff_sends_no_retry(driver):
    driver.replies = [failure(503, wait=MAX_WAIT_SECONDS)]
    with ThreadPoolExecutor() as pool, driver.node() as broker:
        pending = pool.submit(post, broker)
        wait_for(lambda: "asking the model again" in driver.log)
    assert isinstance(pending.exception(), ConnectionError)
    assert len(driver.requests) == 1


def test_a_command_with_a_connection_reaches_the_model_by_the_usual_variables(driver):
    program = "from urllib.request import *; import os; print(os.environ)\n"
    program += "print(urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', b'{}').read().decode())"
    driver.replies = [Response(json.dumps(DONE))]
    runtime = Runtime(harness="command", command=[str(PYTHON), "-c", program], connection="ours")

    assert driver.run(harness_for(runtime, driver.config, {"MY_KEY": KEY})).summary == "Fixed."
    assert driver.requests[0].headers["X-Api-Key"] == KEY
    assert f"'ANTHROPIC_API_KEY': '{DUMMY_KEY}'" in driver.log
    assert KEY not in driver.log


def test_a_sandbox_cannot_reach_the_broker_of_another_node(driver):
    with driver.node() as broker:
        tries = f"import socket as s; print(s.socket().connect_ex(('127.0.0.1', {BROKER_PORT})), "
        tries += f"s.socket(s.AF_UNIX).connect_ex('{broker}')); print('{json.dumps(DONE)}')"
        driver.run(command(str(PYTHON), "-c", tries))
    assert f"{errno.ECONNREFUSED} {errno.ENOENT}\n" in driver.log


def typed(*types):
    return [{"type": name} for name in types]


CLIENT_TOOLS = {
    "anthropic-messages": [
        {"name": "web_search", "input_schema": {}},
        *typed("custom", "bash_20250124", "text_editor_20250728", "computer_20251124", "memory_20250818"),
        *typed("browser_toolset_20260801", "wait_20261101", "tool_search_tool_regex_20251119"),
    ],
    "openai-completions": [{"type": "function", "function": {"name": "web_search"}}, *typed("custom")],
    "openai-responses": [
        *typed("function", "custom", "namespace", "local_shell", "shell", "apply_patch", "tool_search"),
        *typed("computer", "computer_use_preview"),
        {"type": "shell", "environment": {"type": "local"}},
        {"type": "video_read", "execution": "client"},
    ],
    "google-generative-ai": [
        {"functionDeclarations": [{"name": "google_search"}]},
        {"function_declarations": []},
        {"computerUse": {}},
    ],
}
PROVIDER_TOOLS = {
    "anthropic-messages": typed(
        "web_search_20250305",
        "web_fetch_20250910",
        "code_execution_20250825",
        "mcp_toolset",
        "advisor_20260301",
    ),
    "openai-completions": [*typed("web_search", "openrouter:web_search"), {"googleSearch": {}}],
    "openai-responses": [
        *typed("web_search", "web_search_preview", "mcp", "code_interpreter", "file_search"),
        *typed("image_generation", "programmatic_tool_calling"),
        {"type": "shell", "environment": {"type": "container_auto"}},
        {"type": "video_read", "execution": "server"},
    ],
    "google-generative-ai": [
        {name: {}}
        for name in (
            *("googleSearch", "google_search", "urlContext", "codeExecution", "googleMaps", "fileSearch"),
            *("retrieval", "enterpriseWebSearch", "mcpServers"),
        )
    ],
}


def forwarded(driver, request):
    """What the provider receives when an agent sends `request`."""
    with driver.node() as broker:
        assert post(broker, ROUTES[driver.kind][0], json.dumps(request)).status == 200
    return driver.requests[-1].json


@pytest.mark.parametrize("api", APIS)
def test_tools_that_run_at_the_provider_are_removed_and_the_agents_own_are_kept(driver, api):
    tools = [*PROVIDER_TOOLS[api], *CLIENT_TOOLS[api], {"type": "not_invented_yet", "name": "new"}]
    assert forwarded(driver, {"tools": tools}) == {"tools": CLIENT_TOOLS[api]}


@pytest.mark.parametrize(
    ("api", "option"),
    [
        ("anthropic-messages", "mcp_servers"),
        ("openai-completions", "web_search_options"),
        ("openai-completions", "plugins"),
    ],
)
def test_an_option_that_turns_on_a_provider_tool_is_removed(driver, option):
    assert forwarded(driver, {"model": "m", option: [{}]}) == {"model": "m"}


@pytest.mark.parametrize("api", ["google-generative-ai"])
def test_a_gemini_entry_with_both_kinds_of_tool_keeps_its_functions(driver):
    functions = {"functionDeclarations": [{"name": "ls"}]}
    both = functions | {"googleSearch": {}}
    assert (
        forwarded(driver, {"tools": [both]}) == forwarded(driver, {"tools": both}) == {"tools": [functions]}
    )


@pytest.mark.parametrize("api", ["openai-responses"])
def test_provider_tools_declared_in_input_items_are_removed(driver, api):
    def request(tools):
        entries = [{"reference": {"type": "function"}}, *({"definition": tool} for tool in tools)]
        updates = [{"type": "configuration_update", "tools": {how: entries}} for how in ("add", "replace")]
        return {"input": [{"type": "additional_tools", "tools": tools}, *updates]}

    assert forwarded(driver, request(PROVIDER_TOOLS[api] + CLIENT_TOOLS[api])) == request(CLIENT_TOOLS[api])


def test_provider_tools_declared_in_messages_are_removed_and_tool_arguments_are_untouched(driver, api):
    def request(tools):
        added = [{"type": "tool_addition", "tool": {"definition": tool}} for tool in tools]
        call = {"type": "tool_use", "input": {"tools": PROVIDER_TOOLS[api]}}
        blocks = [*added, {"type": "compaction", "tool_changes": added}, call]
        return {"messages": [{"content": "Hello."}, {"content": blocks}]}

    assert forwarded(driver, request(PROVIDER_TOOLS[api] + CLIENT_TOOLS[api])) == request(CLIENT_TOOLS[api])


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("odd", [None, 1, "text", [None], [{"type": [], "tools": 1, "content": [[]]}]])
def test_tools_and_messages_of_the_wrong_shape_are_left_for_the_provider_to_reject(driver, odd):
    assert forwarded(driver, {"model": "m", "tools": odd, "input": odd, "messages": odd})["messages"] == odd


def error_event(kind, message):
    event = {"type": "error", "error": {"type": kind, "message": message}}
    return f"event: error\ndata: {json.dumps(event)}\n\n"


def test_a_passing_error_under_200_is_retried_before_the_agent_sees_it(driver):
    in_body = Response('{"error": {"code": 502, "message": "Bad gateway"}}', headers={"Retry-After": "0"})
    in_stream = stream([": processing\n\n", error_event("api_error", "Internal error")])
    in_stream.headers["Retry-After"] = "1"
    page = proxy_page()
    page.headers["Retry-After"] = "0"
    driver.replies[:0] = [in_body, in_stream, page]
    with driver.node() as broker:
        assert "input_tokens" in post(broker).text
    assert (len(driver.requests), len(driver.spent)) == (4, 1)
    assert "" in driver.chunks[2:], "an empty write resets the silence timer"


@pytest.mark.parametrize(("before", "status"), [([], 400), ([FIRST], 200)])
def test_a_lasting_error_in_a_stream_is_passed_on_and_quoted(driver, before, status):
    driver.replies = [stream([*before, error_event("invalid_request_error", "No such route.")])]
    [reply], fault = driver.crash_after(1)
    assert (reply.status, len(driver.requests)) == (status, 1)
    assert "No such route." in reply.text
    assert "No such route." in str(fault)


def test_a_request_that_breaks_is_charged_for_what_was_sent_and_written(driver, monkeypatch):
    def hang_up(request):
        request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return Response("")

    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    delta = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "word" * 500}}
    driver.replies = [stream([FIRST, f"data: {json.dumps(delta)}\n\n"]), hang_up]
    with driver.node() as broker:
        with pytest.raises(IncompleteRead):
            post(broker)
        post(broker, body=json.dumps({"system": "word" * 1000}))
    assert [spend.tokens for spend in driver.spent] == [570, 1003]


def test_claude_codes_token_stays_on_the_host_and_is_only_for_claude_code(driver):
    environ, claude = {"CLAUDE_CODE_OAUTH_TOKEN": KEY}, Runtime(harness="claude")
    endpoint = replace(endpoint_for(claude, Config(), environ, "standard"), base_url=driver.url)
    assert endpoint.env["CLAUDE_CODE_OAUTH_TOKEN"] == DUMMY_KEY
    assert "ANTHROPIC_API_KEY" not in endpoint.env
    with brokered(driver.run(SimpleNamespace(run=lambda assignment: assignment)), endpoint) as (connected, _):
        post(connected.spec.services[BROKER_PORT], headers={"Anthropic-Beta": "claude-code-20250219"})
    headers = driver.requests[0].headers
    assert (headers["Authorization"], headers.get("X-Api-Key")) == (f"Bearer {KEY}", None)
    assert headers["Anthropic-Beta"] == "claude-code-20250219,oauth-2025-04-20"
    with pytest.raises(ConfigError, match="only for Claude Code"):
        endpoint_for(Runtime(), Config(), {"ANTHROPIC_API_KEY": "sk-ant-" + "oat01-x"}, "standard")


CACHED = {"cached_tokens": 200, "cache_write_tokens": 700}
ANTHROPIC_CACHED = {"cache_read_input_tokens": 200, "cache_creation_input_tokens": 700}


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 100, **ANTHROPIC_CACHED},
        {"input_tokens": 1000, "input_tokens_details": CACHED},
        {"prompt_tokens": 1000, "prompt_tokens_details": CACHED},
        {"prompt_tokens": 1000, "prompt_tokens_details": CACHED, **ANTHROPIC_CACHED},  # As LiteLLM sends it.
        {"prompt_tokens": 1000, "input_tokens": 100, **CACHED, **ANTHROPIC_CACHED},
    ],
)
def test_what_is_written_to_the_cache_is_charged_at_its_own_price(usage):
    prices = {"model": Price(input=4, output=0, cache_read=1, cache_write=5)}
    endpoint = Endpoint(OPENAI, OPENAI.base_url, "model", None, None, prices=prices)
    parser = ReplyParser(is_stream=False)
    parser.feed(json.dumps({"usage": usage}).encode())
    parser.end()

    spend = parser.spend(ProviderRequest("", b"", "model", is_free=False), endpoint)
    assert (spend.tokens, spend.dollars) == (1000, pytest.approx((100 * 4 + 200 + 700 * 5) / 1e6))
