"""What every kind of sandbox promises, tested on real ones. A new kind is one more entry in KINDS."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import UnixStreamServer
from threading import Event, Thread
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.config.operator import SandboxConfig
from zerowright.core.errors import Cancelled, ConfigError
from zerowright.environment.fingerprint import machine_key
from zerowright.sandbox.base import HOME, WORKTREE, Mount, SandboxError, SandboxSpec
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.configured import caveats, sandbox_for
from zerowright.sandbox.disk import DiskLimit, bytes_in
from zerowright.sandbox.network_policy import NetworkPolicy
from zerowright.sandbox.process import KEPT_BYTES, OutputBuffer
from zerowright.sandbox.proxy import Proxy
from zerowright.sandbox.proxy_bridge import PYTHON

IMAGE = os.environ.get("ZERO_TEST_IMAGE")
NO_IMAGE = pytest.mark.skipif(not IMAGE, reason="needs ZERO_TEST_IMAGE: see scripts/prepare-containers")
KINDS = ["bubblewrap", pytest.param("podman", marks=NO_IMAGE)]
ENVIRON = {
    "PATH": f"{PYTHON.parent}:{os.environ['PATH']}",
    "CONTAINERS_CONF": str(Path(__file__).with_name("containers.conf")),
}
FETCH = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())"


def config_of(kind, **settings):
    return SandboxConfig(**{"kind": kind, "image": IMAGE if kind == "podman" else None, **settings})


def make(kind, environ=ENVIRON, hidden=(), **settings):
    return sandbox_for(config_of(kind, **settings), environ, hidden)


@pytest.fixture(params=KINDS, scope="module")
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def sandbox(kind):
    return make(kind)


@pytest.fixture(autouse=True)
def no_container_is_left(request, tmp_path):
    yield
    deadline = time.monotonic() + 10
    while "podman" in request.node.name and (containers := podman("ps", "--all", "--quiet").split()):
        if str(tmp_path) not in podman("inspect", *containers):
            break
        assert time.monotonic() < deadline


@pytest.fixture
def spec(tmp_path):
    for name in ("tree", "home"):
        (tmp_path / name).mkdir()
    return SandboxSpec(tmp_path / "tree", tmp_path / "home", Event())


@pytest.fixture
def host_port(tmp_path):
    write(tmp_path / "site/page", "from the host")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def sleeper():
    """A script that leaves a detached process, and a function that finds it among the host's."""
    name = uuid.uuid4().hex

    def alive():
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if name.encode() in (process / "cmdline").read_bytes():
                    return True
        return False

    detach = f"setsid sh -c 'touch up; sleep 60; : {name}' >/dev/null 2>&1 &"
    return f"{detach} until [ -e up ]; do sleep 0.01; done; echo started", alive


def exits_soon(alive):
    deadline = time.monotonic() + 10
    while alive() and time.monotonic() < deadline:
        time.sleep(0.01)
    return not alive()


def podman(*arguments):
    return subprocess.run(
        ["podman", *arguments], env=ENVIRON, capture_output=True, text=True, check=False
    ).stdout


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def sh(sandbox, spec, script, timeout=30, **options):
    return sandbox.run(["sh", "-c", script], spec, timeout=timeout, **options)


def test_a_command_gives_its_status_and_both_streams(sandbox, spec):
    out, err = [], []
    done = sh(sandbox, spec, "pwd; echo oops >&2; exit 3", on_stdout=out.append, on_stderr=err.append)
    assert (done.exit_code, done.timed_out) == (3, False)
    assert (b"".join(out), b"".join(err)) == (b"/workspace\n", b"oops\n")
    assert sorted(done.output.split()) == ["/workspace", "oops"]


def test_a_missing_program_exits_127_but_a_broken_sandbox_raises(sandbox, spec, tmp_path):
    assert sandbox.run(["no-such-program"], spec, timeout=30).exit_code == 127
    assert sh(sandbox, spec, "echo 'bwrap: a look-alike' >&2; exit 1").exit_code == 1
    with pytest.raises(SandboxError, match="gone"):
        sh(sandbox, replace(spec, worktree=tmp_path / "gone"), "true")
    with pytest.raises(SandboxError, match="NUL"):
        sh(sandbox, replace(spec, env={"NAME": "a\0b"}), "true")


def test_only_the_worktree_and_home_keep_what_is_written(kind, sandbox, spec):
    assert sh(sandbox, spec, "touch a ~/b /tmp/c").exit_code == 0
    assert (spec.worktree / "a").stat().st_uid == os.getuid()
    assert (spec.home / "b").exists()
    writable = f"for p in / /usr /etc /etc/passwd /home /dev {PYTHON}; do test -w $p && echo $p; done"
    assert sh(sandbox, spec, f"test -e /tmp/c && echo kept; {writable}").output in (
        "",
        "/dev\n" if kind == "podman" else "",
    )


def test_the_user_is_named_unprivileged_and_alone(kind, sandbox, spec):
    script = (
        "id -un; echo $HOME $CI; grep -e CapEff -e NoNewPrivs /proc/self/status; ls -d /proc/[0-9]* | wc -l"
    )
    *facts, processes = sh(sandbox, spec, script).output.split()
    assert facts == ["zero", str(HOME), "true", "CapEff:", "0" * 16, "NoNewPrivs:", "1"]
    assert int(processes) < 6
    for name in ("net", "pid", "ipc", "uts", "mnt", *(["user"] if kind == "bubblewrap" else [])):
        link = Path("/proc/self/ns", name)
        assert sh(sandbox, spec, f"readlink {link}").output.strip() not in ("", str(link.readlink()))


def test_the_hosts_other_files_are_absent(sandbox, spec, tmp_path):
    others = [write(tmp_path / "other-run/file", "x"), "/etc/shadow", "/etc/ssh", "/etc/ssl/private"]
    assert sh(sandbox, spec, "".join(f"test -e {path} && echo {path};" for path in others)).output == ""


def test_only_allowed_variables_enter_and_none_shows_in_a_command_line(kind, spec, monkeypatch):
    monkeypatch.setenv("ZERO_PRIVATE", "host-only")
    own = {"ZERO_PRIVATE": "host-only", "https_proxy": "http://host-only", "TZ": "UTC", "LISTED": "it's $x"}
    sandbox = make(kind, ENVIRON | own, env=["LISTED", "UNSET"])
    spec = replace(spec, env={"GIVEN": "spec-only"})
    seen = sh(sandbox, spec, "env; cat /proc/1/environ").output
    assert {"TZ=UTC", "GIVEN=spec-only", "LISTED=it's $x"} <= set(seen.splitlines())
    assert "host-only" not in seen
    assert "spec-only" not in sh(sandbox, spec, "cat /proc/[0-9]*/cmdline").output


def test_a_git_directory_can_be_mounted_read_only_within_the_worktree(sandbox, spec, tmp_path):
    spec = replace(spec, mounts=[Mount(write(tmp_path / "git/HEAD", "main\n").parent, WORKTREE / ".git")])
    done = sh(sandbox, spec, "cat .git/HEAD; touch .git/new")
    assert "main" in done.output
    assert "Read-only" in done.output


def test_a_link_at_a_mount_point_is_refused(sandbox, spec, tmp_path):
    (spec.worktree / ".git").symlink_to(spec.home)
    with pytest.raises(SandboxError, match="symbolic link"):
        sh(sandbox, replace(spec, mounts=[Mount(tmp_path, WORKTREE / ".git")]), "true")


def test_hidden_paths_stay_hidden_under_every_mount(kind, spec, tmp_path):
    tools, alias = tmp_path / "tools", tmp_path / "alias"
    alias.symlink_to(tools)
    write(tools / "shown", "shown\n")
    hidden = [write(tools / "app.pem", "secret"), write(tools / "state/ledger", "secret").parent]
    sandbox = make(kind, mounts=[tools, alias], hidden=[*hidden, tools / "state/ledger", tools / "unborn"])
    spec = replace(spec, mounts=[Mount(tools, Path("/extra"))])
    script = f"for d in {tools} {alias} /extra; do test -w $d || find $d/ -type f -exec cat {{}} +; done"
    assert sh(sandbox, spec, script).output == "shown\n" * 3


def test_a_mount_may_be_a_link_within_another(kind, spec, tmp_path):
    link = write(tmp_path / "tools/readme", "").with_name("agent")
    link.symlink_to(write(tmp_path / "elsewhere/agent", "found"))
    assert sh(make(kind, mounts=[link, link.parent]), spec, f"cat {link}").output == "found"


@pytest.mark.parametrize("path", ["/no/such/folder", "/", "/tmp"])
def test_an_unusable_mount_names_the_setting(kind, path):
    with pytest.raises(ConfigError, match=r"sandbox\.mounts"):
        make(kind, mounts=[Path(path)])


def test_commands_that_share_a_disk_limit_are_stopped_once_they_pass_it_together(sandbox, spec, tmp_path):
    write(tmp_path / "scratch/another-worktree", "x" * 6_000_000)
    spec = replace(spec, disk=DiskLimit(0.01, tmp_path / "scratch"))
    assert sh(sandbox, spec, "head -c 2000000 /dev/zero > small; sleep 1").exit_code == 0
    with pytest.raises(SandboxError, match=r"more than 0.01 GB.*`sandbox.disk_gb`"):
        sh(sandbox, spec, "while :; do head -c 3000000 /dev/zero > ~/$((n += 1)); sleep 0.2; done", 100)


def test_a_command_may_fill_only_what_earlier_ones_have_left_of_the_disk_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("zerowright.sandbox.disk.POLL_SECONDS", 0.01)
    # Other programs write to the real disk, which would cause a recount by chance.
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=-bytes_in([tmp_path])))
    limit = DiskLimit(0.001, tmp_path)
    for name, is_too_much in (("first", False), ("second", True)):
        with limit.watching([tmp_path], stop=lambda: None) as exceeded:
            (tmp_path / name).write_bytes(os.urandom(700_000))
            assert exceeded.wait(30 if is_too_much else 0.3) == is_too_much


def test_descendants_die_when_the_command_ends(sandbox, spec, sleeper):
    script, alive = sleeper
    seen = []
    assert sh(sandbox, spec, f"{script}; sleep 0.2", on_stdout=lambda _: seen.append(alive())).exit_code == 0
    assert (seen, alive()) == ([True], False)


def test_descendants_die_on_time_out(kind, sandbox, spec, sleeper):
    script, alive = sleeper
    done = sh(sandbox, spec, f"{script}; sleep 60", timeout=0.3 if kind == "bubblewrap" else 2)
    assert (done.timed_out, done.exit_code, alive()) == (True, 137, False)


def test_descendants_die_on_cancel(sandbox, spec, sleeper):
    script, alive = sleeper
    with pytest.raises(Cancelled):
        sh(sandbox, spec, f"{script}; sleep 60", on_stdout=lambda _: spec.cancel.set())
    assert not alive()


def test_descendants_die_when_the_host_process_is_killed(kind, spec, sleeper):
    script, alive = sleeper
    program = f"""
import os, pathlib, sys, threading
from zerowright.core.config.operator import SandboxConfig
from zerowright.sandbox.configured import sandbox_for
from zerowright.sandbox.base import SandboxSpec
spec = SandboxSpec(*map(pathlib.Path, sys.argv[1:]), threading.Event())
argv = ["sh", "-c", input()]
config = SandboxConfig.model_validate_json({config_of(kind).model_dump_json()!r})
sandbox_for(config, {ENVIRON}, []).run(argv, spec, timeout=60, on_stdout=lambda chunk: os.write(1, chunk))
"""
    command = [sys.executable, "-c", program, spec.worktree, spec.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as host:
        host.stdin.write(f"{script}; sleep 60\n".encode())
        assert (host.stdout.readline(), alive()) == (b"started\n", True)
        host.kill()
    assert exits_soon(alive)


def test_nothing_is_left_when_the_host_process_dies_while_bubblewrap_sets_up(spec, sleeper):
    script, alive = sleeper
    program = f"""
import os, pathlib, signal, sys, threading
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.base import SandboxSpec
spec = SandboxSpec(*map(pathlib.Path, sys.argv[1:]), threading.Event())
sandbox, argv = Bubblewrap({ENVIRON}), ["sh", "-c", input()]

def die_soon(event, details):
    if event == "subprocess.Popen" and details[0].endswith("bwrap"):
        signal.setitimer(signal.ITIMER_REAL, milliseconds / 1000)

sys.addaudithook(die_soon)
for milliseconds in range(1, 25):
    if not os.fork():
        sandbox.run(argv, spec, timeout=60)
    assert os.wait()[1] == signal.SIGALRM
"""
    command = [sys.executable, "-c", program, spec.worktree, spec.home]
    subprocess.run(command, input=f"{script}; sleep 60\n", text=True, check=True)
    assert exits_soon(alive)


@pytest.mark.parametrize(("program", "echoed"), [("cat", 8_000_000), ("true", 0)])
def test_large_input_cannot_deadlock(sandbox, spec, program, echoed):
    chunks = []
    done = sandbox.run([program], spec, timeout=30, stdin=b"line 78\n" * 1_000_000, on_stdout=chunks.append)
    assert (done.exit_code, sum(map(len, chunks))) == (0, echoed)


def test_endless_output_ends_the_command_with_a_note(sandbox, spec):
    done = sandbox.run(["yes", "a whole line"], spec, timeout=60)
    notes = [line for line in done.output.splitlines() if line != "a whole line"]
    assert (done.exit_code, done.timed_out, len(notes)) == (137, False, 2)
    assert "left out" in notes[0]
    assert "more than 256 MB" in notes[1]
    assert len(done.output) < KEPT_BYTES + 200


@given(st.lists(st.text("abé", max_size=30)), st.integers(1, 50))
def test_the_output_buffer_keeps_whole_lines_from_both_ends(lines, step):
    text = "".join(f"<{line}>\n" for line in lines)
    data, buffer = text.encode(), OutputBuffer(limit=64)
    for start in range(0, len(data), step):
        buffer.add(data[start : start + step])
    if len(data) <= 64:
        assert buffer.text() == text
    else:
        head, rest = buffer.text().split("[")
        tail = rest.partition("]\n")[2]
        assert text.startswith(head)
        assert text.endswith(tail)
        assert set((head + tail).split()) <= set(text.split())


def test_the_hosts_loopback_is_unreachable(sandbox, spec, host_port):
    fetch = ["python3", "-c", FETCH, f"http://127.0.0.1:{host_port}/page"]
    assert "Connection refused" in sandbox.run(fetch, spec, timeout=30).output
    with Proxy(NetworkPolicy(public=True), {}) as proxy:
        assert (
            "Connection refused" in sandbox.run(fetch, replace(spec, proxy=proxy.socket), timeout=30).output
        )


@pytest.mark.parametrize("entry", ["127.0.0.1", "127.0.0.1:{port}", "localhost", "localhost:{port}"])
@pytest.mark.parametrize("client", [["python3", "-c", FETCH], ["curl", "-sS"]], ids=["python", "curl"])
def test_a_listed_loopback_server_is_reached_through_the_proxy(sandbox, spec, host_port, entry, client):
    if sh(sandbox, spec, f"command -v {client[0]}").exit_code:
        pytest.skip(f"{client[0]} is not installed")
    host = entry.partition(":")[0]
    with Proxy(NetworkPolicy(listed=frozenset({entry.format(port=host_port)})), {}) as proxy:
        spec = replace(spec, proxy=proxy.socket)
        done = sandbox.run([*client, f"http://{host}:{host_port}/page"], spec, timeout=30)
    assert (done.output.strip(), proxy.used) == ("from the host", {host})


def test_the_relay_is_invisible_to_the_command_and_its_own_servers(sandbox, spec, host_port):
    own_server = """
import http.server as http, threading, urllib.request as web
server = http.HTTPServer(("127.0.0.1", 0), http.SimpleHTTPRequestHandler)
threading.Thread(target=server.handle_request).start()
raise SystemExit(web.urlopen(f"http://127.0.0.1:{server.server_port}").status)
"""
    with Proxy(NetworkPolicy(listed=frozenset({f"127.0.0.1:{host_port}"})), {}) as proxy:
        spec = replace(spec, proxy=proxy.socket)
        assert sandbox.run(["python3", "-c", own_server], spec, timeout=30).exit_code == 200
        assert sh(sandbox, spec, "yes | head -1; cat", stdin=b"input").output == "y\ninput"
        assert sandbox.run(["no-such-program"], spec, timeout=30).exit_code == 127
    assert proxy.used == set()


@pytest.mark.parametrize("listed", [None, "example.org", "127.0.0.1"])
def test_a_service_is_reached_directly_with_or_without_a_proxy(sandbox, spec, tmp_path, listed):
    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nserved")

    with (
        UnixStreamServer(str(tmp_path / "s"), Service) as server,
        Proxy(NetworkPolicy(listed=frozenset({listed or "example.org"})), {}) as proxy,
    ):
        Thread(target=server.handle_request, daemon=True).start()
        spec = replace(spec, services={8080: tmp_path / "s"}, proxy=listed and proxy.socket)
        done = sandbox.run(["python3", "-c", FETCH, "http://127.0.0.1:8080/"], spec, timeout=30)
    assert (done.output, proxy.used) == ("served\n", set())


def test_masked_paths_are_blank_inside_and_untouched_outside(sandbox, spec):
    for name in ("a.json", "a.toml", "folder/hook", "real/hook"):
        write(spec.worktree / name, "kept")
    for name in ("link", "way"):
        (spec.worktree / name).symlink_to("real")
    before = sorted(spec.worktree.parent.rglob("*"))
    masked = ["a.json", "a.toml", "folder", "folder/hook", "link", "way/hook", "no/such", "a.toml/x"]
    script = "cat a.json a.toml folder/hook link/hook way/hook real/hook 2>&-; touch folder/new"
    assert sh(sandbox, replace(spec, masked=masked), script).output == "{}\nkept"
    assert sorted(spec.worktree.parent.rglob("*")) == before
    assert {(spec.worktree / name).read_text() for name in ("a.json", "folder/hook", "link/hook")} == {"kept"}


def test_presets_are_read_only_and_only_listed_roots_are_writable(kind, spec, tmp_path):
    write(tmp_path / "operator/.config/gh/hosts.yml", "gh\n")
    write(tmp_path / "operator/.gitconfig", "git\n")
    write(tmp_path / "operator/.aws/credentials", "aws\n")
    out = write(tmp_path / "shared, too/out/keep", "").parent
    environ = {**ENVIRON, "HOME": str(tmp_path / "operator"), "XDG_DATA_HOME": f"{Path.home()}/.local/share"}
    sandbox = make(kind, environ, presets=["gh", "git", "ssh"], mounts=[out.parent], writable=[out])
    script = f"cat ~/.config/gh/* ~/.gitconfig ~/.aws/*; touch ~/.config/gh/new '{out}/new' '{out}/../new'"
    assert sh(sandbox, spec, f"exec 2>/dev/null; {script}").output == "gh\ngit\n"
    assert list(tmp_path.rglob("new")) == [out / "new"]


@pytest.mark.parametrize("setting", ["mounts", "writable"])
def test_an_engines_socket_cannot_be_mounted(kind, tmp_path, setting):
    socket = write(tmp_path / "engine/api.sock", "")
    (tmp_path / "alias").symlink_to(socket.parent)
    for path in (socket, socket.parent, tmp_path / "alias"):
        with pytest.raises(ConfigError, match=f"sandbox.{setting}.*engine's socket"):
            make(kind, {**ENVIRON, "DOCKER_HOST": f"unix://{socket}"}, **{setting: [path]})


def test_memory_is_limited_but_address_space_is_not(kind, spec):
    reserve = "import mmap; mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, prot=0); print('reserved', flush=True)"
    program = f"{reserve}; b'x' * (200 << 20); print('filled')"
    done = make(kind, memory_mb=100).run(["python3", "-c", program], spec, timeout=30)
    assert {"reserved", "filled"} & set(done.output.split()) == {"reserved"}


def test_processes_are_limited(kind, spec):
    sandbox = make(kind, processes=16)
    if kind == "bubblewrap" and os.getuid() == 0:  # The kernel holds root to no such limit.
        assert sh(sandbox, spec, "grep processes /proc/self/limits").output.split()[2:4] == ["16", "16"]
    else:
        assert "fork" in sh(sandbox, spec, "sleep 9 & " * 20).output


@NO_IMAGE
def test_podman_results_are_not_reused_once_a_tag_moves():
    name = f"zerowright-{uuid.uuid4().hex}"
    sandbox = make("podman", image=(tag := f"localhost/{name}"))
    with pytest.raises(ConfigError, match="pull or build"):
        sandbox.probe()
    try:
        podman("tag", IMAGE, tag)
        sandbox.probe()
        before = machine_key(sandbox)
        assert machine_key(sandbox) == before
        podman("create", f"--name={name}", "--network=none", IMAGE, "true")
        podman("commit", name, tag)
        assert machine_key(sandbox) != before
    finally:
        podman("rm", name)
        podman("rmi", tag)


def test_a_repository_picks_only_among_the_operators_images(tmp_path):
    config = SandboxConfig(kind="container", image="base", images=["node"])
    with pytest.raises(ConfigError, match=r"`other`.*sandbox\.images"):
        sandbox_for(config, ENVIRON, [], "other")
    with pytest.raises(ConfigError, match="`docker` or `podman` on PATH"):
        sandbox_for(config, {"PATH": str(tmp_path)}, [], "node").probe()


def test_no_sandbox_still_clears_the_environment_and_ends_the_process_group(spec, sleeper, tmp_path):
    sandbox = make("none", {**ENVIRON, "ZERO_PRIVATE": "host-only"})
    script, alive = sleeper
    write(spec.worktree / "settings.json", "kept")
    mounts = [Mount(write(tmp_path / "reports/old", "").parent, Path("/run/reports"), writable=True)]
    spec = replace(spec, mounts=mounts, env={"REPORT": "/run/reports/new"}, masked=["settings.json"])
    done = sh(sandbox, spec, f"ls; echo $ZERO_PRIVATE$HOME; touch $REPORT; {script.removeprefix('setsid')}")
    assert (done.output.split(), done.timed_out, alive()) == ([str(spec.home), "started"], False, False)
    assert (tmp_path / "reports/new").exists()
    assert (spec.worktree / "settings.json").read_text() == "kept"
    assert sh(sandbox, spec, "sleep 60", timeout=0.1).timed_out


def test_each_setting_that_weakens_the_sandbox_is_stated_without_its_secret():
    environ = {"NPM_TOKEN": "hush", "DATABASE": "db://me:hush@host", "COLOUR": "1"}
    config = SandboxConfig(kind="none", presets=["ssh"], env=[*environ, "UNSET_KEY"], writable=["/srv/out"])
    unsandboxed, presets, variables, writable = notes = caveats(config, environ)
    assert "kind: none" in unsandboxed
    assert "`ssh`" in presets
    assert ": `NPM_TOKEN`, `DATABASE` (" in variables
    assert "`/srv/out`" in writable
    assert "hush" not in str(notes)
    assert caveats(SandboxConfig(env=["COLOUR"]), environ) == []


def test_a_mount_that_exposes_the_operators_logins_is_stated(tmp_path):
    for name in (".config/gh/hosts.yml", ".ssh/id_rsa", ".claude/local/claude", "keys/vertex.json"):
        write(tmp_path / name, "hush")
    environ = {"HOME": str(tmp_path), "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "keys/vertex.json")}

    def stated(name):
        return " ".join(caveats(SandboxConfig(mounts=[tmp_path / name]), environ))

    assert "in `~/.ssh`, `~/.config/gh/hosts.yml`, `$GOOGLE_APPLICATION_CREDENTIALS` (" in stated(".")
    assert "in `~/.ssh` (" in stated(".ssh/id_rsa")
    assert stated(".claude") == ""
    writable = caveats(SandboxConfig(writable=[tmp_path / ".ssh"]), environ)
    assert "credentials in `~/.ssh` (`sandbox.writable`)" in writable[0]


def test_bubblewrap_runs_a_virtualenv_on_path_without_its_project(spec, tmp_path):
    venv = write(tmp_path / "project/.env", "secret").with_name(".venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    sandbox = Bubblewrap({"PATH": f"{venv}/bin:{os.environ['PATH']}"})
    done = sh(sandbox, spec, f"python -c 'import sys, ssl; print(sys.prefix)'; ls -A {venv.parent}")
    assert done.output.split() == [str(venv), ".venv"]


def test_a_link_in_the_distributions_own_folder_brings_its_toolchain(spec, tmp_path):
    """GitHub's hosted runners link /usr/bin/go into their tool cache. Here, /usr/sbin is replaced."""
    write(tmp_path / "toolcache/go/pkg/tool/compile", "compiled")
    go = write(tmp_path / "toolcache/go/bin/go", f"#!/bin/sh\ncat {tmp_path}/toolcache/go/pkg/tool/compile")
    go.chmod(0o755)
    (links := tmp_path / "links").mkdir()
    (links / "linked-go").symlink_to(go)
    program = f"""
import pathlib, sys, threading
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.base import SandboxSpec
spec = SandboxSpec(*map(pathlib.Path, sys.argv[1:]), threading.Event())
print(Bubblewrap({{"PATH": "/usr/sbin:{os.environ["PATH"]}"}}).run(["linked-go"], spec, timeout=60).output)
"""
    runner = ["bwrap", "--dev-bind", "/", "/", "--bind", links, "/usr/sbin"]
    shown = subprocess.check_output([*runner, sys.executable, "-c", program, spec.worktree, spec.home])
    assert shown == b"compiled\n"


CREATE_SOCKETS = """
import errno, socket, sys
for family in sys.argv[1:]:
    try:
        socket.socket(getattr(socket, family), socket.SOCK_DGRAM).close()
        print("created")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def test_bubblewrap_refuses_to_create_other_sockets_and_lets_a_sandbox_nest(spec):
    """The sockets are only created, never bound or connected."""
    families = ["AF_UNIX", "AF_INET", "AF_NETLINK", "AF_VSOCK", "AF_ALG"]
    # With no user id mapped, since root's sandbox may not map one again.
    for nested in ([], ["unshare", "--user", "--net", "--pid", "--fork"]):
        done = make("bubblewrap").run([*nested, "python3", "-c", CREATE_SOCKETS, *families], spec, timeout=60)
        assert done.output.split() == ["created"] * 3 + ["EPERM"] * 2


def test_bubblewraps_probe_names_the_fix(tmp_path):
    Bubblewrap(ENVIRON).probe()
    with pytest.raises(ConfigError, match="apt-get install bubblewrap"):
        Bubblewrap({"PATH": str(tmp_path)}).probe()
    apparmor = r"apparmor_parser --replace.*APPARMOR_PROFILE=zerowright.*/etc/sysctl\.d"
    for error, fix in [
        ("setting up uid map: Permission denied", apparmor),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", apparmor),
        ("No permissions to create new namespace", "max_user_namespaces.*container"),
    ]:
        write(tmp_path / "bwrap", f"#!/bin/sh\necho 'bwrap: {error}' >&2; exit 1").chmod(0o755)
        with pytest.raises(ConfigError, match=f"(?s){error}.*{fix}"):
            Bubblewrap({"PATH": str(tmp_path)}).probe()
