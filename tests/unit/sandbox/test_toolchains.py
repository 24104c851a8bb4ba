"""Each toolchain's layout is built in a made-up home, beside things that must not be mounted."""

import pytest

from zerowright.sandbox.base import HOME
from zerowright.sandbox.toolchains import discover

PRIVATE = [".ssh/id", ".cargo/credentials.toml", ".local/share/keyrings/login", ".npmrc", "project/.env"]
NODE = ".nvm/versions/node/v22"
UV_PYTHON = ".local/share/uv/python/3.13"
PIPX = ".local/share/pipx/venvs/tool"


@pytest.fixture
def home(tmp_path):
    for name in PRIVATE:
        create(tmp_path / name)
    return tmp_path


def create(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def find(home, *folders, **environ):
    return discover({"HOME": str(home), "PATH": ":".join(str(home / name) for name in folders), **environ})


def mounted(toolchains, home, names):
    return [name for name in names if any((home / name).is_relative_to(m.source) for m in toolchains.mounts)]


@pytest.mark.parametrize(
    ("program", "needed", "root"),
    [
        (".pyenv/shims/python", ".pyenv/versions/3.12/bin/python", "PYENV_ROOT"),
        (".cargo/bin/rustup", ".rustup/toolchains/stable/bin/cargo", "RUSTUP_HOME"),
        (".asdf/shims/ruby", ".asdf/installs/ruby/3/bin/ruby", "ASDF_DATA_DIR"),
        (".local/share/mise/shims/go", ".local/share/mise/installs/go/1/bin/go", "MISE_DATA_DIR"),
        (".volta/bin/node", ".volta/tools/image/node/22/bin/node", "VOLTA_HOME"),
        (f"{NODE}/bin/node", f"{NODE}/include/node/node.h", None),
        ("miniconda/condabin/conda", "miniconda/conda-meta/history", None),
        ("sdk/go/bin/go", "sdk/go/pkg/tool/compile", None),
    ],
)
def test_a_toolchain_comes_without_the_rest_of_the_home(home, program, needed, root):
    create(home / needed)
    toolchains = find(home, create(home / program).parent)
    assert mounted(toolchains, home, [program, needed, *PRIVATE]) == [program, needed]
    assert root is None or (home / needed).is_relative_to(toolchains.env[root])


def test_links_in_local_bin_bring_their_virtualenv_and_its_interpreter(home):
    needed = [f"{PIPX}/bin/tool", f"{PIPX}/lib/tool.py", f"{UV_PYTHON}/lib/python3.13/os.py", "project/run"]
    for name in [*needed, f"{UV_PYTHON}/bin/python3", ".local/bin/plain"]:
        create(home / name)
    create(home / PIPX / "pyvenv.cfg", f"home = {home / UV_PYTHON}/bin\r\n")
    links = {"tool": "../share/pipx/venvs/tool/bin/tool", "run": home / "project/run", "loop": "loop"}
    for name, target in {**links, "folder": home / ".ssh", "dangling": "gone"}.items():
        (home / ".local/bin" / name).symlink_to(target)
    assert mounted(find(home, ".local/bin"), home, needed + PRIVATE) == needed


@pytest.mark.parametrize("venv", ["project/.venv", "project"])
def test_a_virtualenv_comes_without_its_project(home, venv):
    needed = [f"{venv}/{name}" for name in ("pyvenv.cfg", "bin/python", "lib/site.py")]
    for name in needed:
        create(home / name)
    assert mounted(find(home, f"{venv}/bin"), home, needed + PRIVATE) == needed


def test_entries_that_would_expose_too_much_are_dropped(home):
    (home / "link").symlink_to(home)
    entries = [
        "",
        ".",
        "bin",
        "/",
        home,
        home.parent,
        home / "link",
        home / ".local",
        home / "gone",
        "/usr/bin",
    ]
    toolchains = find(home, PATH=":".join(map(str, entries)), JAVA_HOME=str(home))
    path = toolchains.env["PATH"].split(":")
    assert path[0] == f"{HOME}/.local/bin"
    assert [entry for entry in path if not entry.startswith(str(HOME))] == ["/usr/bin", "/run/zero/bin"]
    assert "JAVA_HOME" not in toolchains.env
    assert mounted(toolchains, home, PRIVATE) == []


@pytest.mark.parametrize(
    ("url", "enters"),
    [
        ("https://mirror.test:8443/repository/python-packages-proxy/simple", True),
        ("https://user:word@mirror.test/simple", False),
        ("https://mirror.test/simple?sig=1", False),
        (f"https://mirror.test/{'a1' * 8}/simple", False),
    ],
)
def test_an_index_setting_enters_only_without_a_credential(home, url, enters):
    env = find(home, PIP_INDEX_URL=url, NPM_TOKEN="x", CARGO_HOME=str(home / ".cargo")).env
    assert ("PIP_INDEX_URL" in env) is enters
    assert "NPM_TOKEN" not in env
    assert env["CARGO_HOME"] == f"{HOME}/.cargo"


def test_a_certificate_bundle_comes_alone(home):
    bundle = create(home / "project/ca.pem")
    toolchains = find(home, SSL_CERT_FILE=str(bundle))
    assert toolchains.env["SSL_CERT_FILE"] == str(bundle)
    assert mounted(toolchains, home, ["project/ca.pem", *PRIVATE]) == ["project/ca.pem"]


def test_credentials_within_a_toolchain_and_pyenvs_rehash_hook_are_blanked(home):
    for name in (f"{NODE}/bin/node", f"{NODE}/include/node/node.h", f"{NODE}/.npmrc", ".pyenv/shims/pip"):
        create(home / name)
    npmrc = create(home / NODE / "etc/npmrc", "//mirror.test/:_authToken=x")
    hook = create(home / ".pyenv/pyenv.d/exec/pip-rehash.bash")
    blanked = find(home, f"{NODE}/bin", ".pyenv/shims").blanked
    assert {path for path in blanked if path.is_relative_to(home)} == {npmrc, hook}
