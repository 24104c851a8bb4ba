import io
import json
import os
import zipfile
from dataclasses import dataclass, field, replace
from threading import Event, Thread

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from zerowright.cli.wiring import wire_for_terminal
from zerowright.core.config.policy import Policy
from zerowright.demo import shop
from zerowright.demo.model import approve, change

RELEASES = {
    ("rates", "1.0"): "BULK = 0.9",
    ("rates", "2.0"): "BULK = 0.9\nBULK_FROM = 10",
    ("tally", "1.0"): "add_up = sum",
}
CART = """\
import rates
from tally import add_up


def total(prices):
    return add_up(prices) * (rates.BULK if len(prices) >= rates.BULK_FROM else 1)
"""


def wheel(name, version):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": RELEASES[name, version],
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return content.getvalue()


@dataclass
class Index:
    authority: str = ""
    asked: list[str] = field(default_factory=list)

    @Request.application
    def __call__(self, request):
        self.asked.append(path := request.path.strip("/"))
        if path.endswith(".whl"):
            return Response(wheel(*path.split("-")[:2]))
        wheels = [f"{name}-{version}-py3-none-any.whl" for name, version in RELEASES if name == path]
        return Response("".join(f'<a href="/{name}">{name}</a>' for name in wheels), mimetype="text/html")

    def fetch_command(self, path):
        """A shell command that requests `path` from this index."""
        fetch = "import sys, urllib.request as web; web.urlopen(sys.argv[1], timeout=5)"
        return f"python3 -Sc '{fetch}' http://{self.authority}/{path}"


def served(address):
    server = make_server(address, 0, index := Index(), threaded=True)
    index.authority = f"{address}:{server.port}"
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield index
    server.shutdown()


@pytest.fixture
def index(monkeypatch):
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    yield from served("127.0.0.1")


@pytest.fixture
def unlisted():
    """A host that is not allowed. Not 127.0.0.1: in a sandbox that address never goes through the proxy."""
    yield from served("127.0.0.2")


def commit_policy(terminal, check, files=None, **keys):
    policy = {"graph": "simple", "checks": [{"name": "tests", "run": check}], **keys}
    terminal.commit({".github/zero.yml": json.dumps(policy), **(files or {})})


@pytest.mark.slow
def test_a_run_adds_one_dependency_and_upgrades_another(terminal, fakes, model, index, unlisted):
    install = (
        "uv pip install --no-config --no-python-downloads --target .venv/packages "
        f"--default-index http://{index.authority} -r requirements.txt"
    )
    files = {"requirements.txt": "rates==1.0\n", ".gitignore": ".venv\n"}
    commit_policy(terminal, "PYTHONPATH=.venv/packages python3 -S run_checks.py", files, setup=[install])
    fakes.configure(sandbox={"hosts": [index.authority]})
    edits = {**shop.correct.files, "cart.py": CART, "requirements.txt": "rates==2.0\ntally==1.0\n"}
    worker = change(edits, commands=[install, unlisted.fetch_command("tally")])
    model.script(worker=[worker], reviewer=[approve])
    run = terminal("run", shop.TITLE, "--json").json

    assert (run["verified"], run["grade"]) == (True, "proven")
    assert terminal.git("diff", "--name-only", "trunk", run["branch"]).split() == sorted(edits)
    log = terminal("logs", run["id"]).out
    for line in ("- rates==1.0", "+ rates==2.0", "+ tally==1.0", "refused these hosts: 127.0.0.2\n"):
        assert line in log
    assert unlisted.asked == []


@pytest.mark.parametrize(("key", "allowed"), [("hosts", {"worker"}), ("check_hosts", {"check", "reviewer"})])
@pytest.mark.slow
def test_checks_and_reviewers_reach_only_their_own_hosts(terminal, fakes, model, index, key, allowed):
    commit_policy(terminal, f"{index.fetch_command('check')} || true; python3 -S run_checks.py")
    fakes.configure(sandbox={key: [index.authority]})
    model.script(
        worker=[replace(shop.correct, commands=[index.fetch_command("worker")])],
        reviewer=[replace(approve, commands=[index.fetch_command("reviewer")])],
    )

    assert terminal("run", shop.TITLE).code == 0
    assert set(index.asked) == allowed


@pytest.mark.parametrize(
    ("asked", "ceiling", "granted"),
    [
        (None, "high", "low"),
        ("medium", None, "medium"),
        ("high", "high", "high"),
        ("high", None, "medium"),
        ("medium", "low", "low"),
    ],
)
def test_autonomy_allows_a_worker_more_hosts_up_to_the_operators_limit(
    terminal, fakes, asked, ceiling, granted
):
    fakes.configure(sandbox={"hosts": ["mirror.test"]}, **({"autonomy": ceiling} if ceiling else {}))
    policy = Policy(hosts=["docs.test", "*.Files.test"], **({"autonomy": asked} if asked else {}))
    environments = wire_for_terminal().environments("shop", policy, "trunk", "scratch", Event())
    network = environments.network(is_trusted=False)

    low = {"mirror.test"}
    medium = low | {"docs.test", "eu.files.test", "a.eu.files.test"}
    high = medium | {"files.test", "otherfiles.test", "eu.docs.test"}
    reached = {host for host in high | {"localhost"} if network.allows_name(host, 443)}
    assert reached == {"low": low, "medium": medium, "high": high}[granted]
    assert {host for host in reached if network.allows_addresses(host, 443, ["10.0.0.1"])} == low
    assert any("The operator caps `autonomy`" in note for note in environments.notes) == (
        asked not in (None, granted)
    )
