"""Finds what the programs on the host's PATH need in order to run, and leaves out the files around it."""

# ruff: noqa: PTH110, PTH112, PTH113, PTH114, PTH115, PTH118

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from zerowright.sandbox.base import HOME, WORKTREE, Mount
from zerowright.sandbox.credentials import holds_credential

SYSTEM_FOLDERS = [Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")]
_SYSTEM_PARTS = {folder.parts for folder in SYSTEM_FOLDERS}
INSTALL_ROOTS = {
    "CARGO_HOME": str(HOME / ".cargo"),
    "GOPATH": str(HOME / "go"),
    "NPM_CONFIG_PREFIX": str(HOME / ".local"),
    "UV_LINK_MODE": "copy",  # HOME and the worktree are separate mounts, so uv would warn.
}
UV = Path("/run/zero/bin/uv")
"""Where a sandbox finds Zerowright's own `uv`. It is last on PATH, so any other comes first."""

# The parts of /etc that programs need. The rest is unknown, and so may hold credentials.
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "debian_version"),
    *("localtime", "timezone", "mime.types", "protocols", "services", "fonts", "terminfo"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "pki/java"),
    *("java", "java-*", "maven/m2.conf", "maven/logging", "python3*", "perl", "php", "R"),
)
_CA_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE", "npm_config_cafile"),
)
_ROOT_VARIABLES = (
    *("PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("RUSTUP_HOME", "JAVA_HOME", "GOROOT", "DOTNET_ROOT"),
)
_SETTINGS = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|(PYENV|RBENV)_VERSION|RUSTUP_TOOLCHAIN"
    r"|PIP_(INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST|DEFAULT_TIMEOUT|DISABLE_PIP_VERSION_CHECK)"
    r"|UV_(INDEX|INDEX_URL|EXTRA_INDEX_URL|DEFAULT_INDEX)|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)"
    r"|UV_(NATIVE_TLS|SYSTEM_CERTS)|NODE_USE_SYSTEM_CA"
    r"|NPM_CONFIG_REGISTRY|npm_config_registry|YARN_NPM_REGISTRY_SERVER|COREPACK_NPM_REGISTRY"
)

# A folder that holds one of these holds nothing but a toolchain, so all of it is mounted.
_MARKER_FILES = (
    *("shims", "conda-meta", "nvm.sh", "tools/image", "include/node", "lib/jvm.cfg", "pkg/tool"),
    *("lib/python3*/os.py", "lib/ruby/gems", "lib/rustlib", "Cellar"),
)
_MAX_LINKS = 40
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share")
_CONFIGS = ("etc/npmrc", "local/etc/npmrc", "pip.conf", ".npmrc", ".condarc", "config.toml")
# After `pip install`, this hook rewrites pyenv's read-only shims, and fails the command when it cannot.
_REHASH_HOOK = "pyenv.d/exec/pip-rehash.bash"


@dataclass(frozen=True)
class Toolchains:
    """The variables and read-only mounts that make the host's programs work in a sandbox."""

    env: dict[str, str]
    mounts: list[Mount]
    blanked: list[Path]
    """Files within the mounts that must read as empty."""


def discover(environ: Mapping[str, str], programs: Iterable[Path] = ()) -> Toolchains:
    """The host's toolchains, along with what `programs` need."""
    host = _MountCollector(Path(environ.get("HOME") or Path.home()))
    entries = map(Path, environ.get("PATH", os.defpath).split(os.pathsep))
    path = [entry for entry in dict.fromkeys(entries) if host.may_mount(entry) and os.path.isdir(entry)]
    for folder in path:
        host.add_programs(folder)
    for program in programs:
        host.add_program(program)

    env = host_settings(environ)
    places = host.implied_roots(path)
    places |= {name: Path(environ[name]) for name in (*_ROOT_VARIABLES, *_CA_VARIABLES) if name in environ}
    env |= {name: str(place) for name, place in places.items() if host.add(place)}
    env |= {"PATH": search_path(path), **INSTALL_ROOTS}

    for pattern in _ETC:
        host.paths.update(found for found in Path("/etc").glob(pattern) if os.path.exists(found))
    paths = _outermost(host.paths)
    configs = {Path("/etc", name): Path("/etc", name) for name in ("pip.conf", "npmrc")}
    configs |= {host.home / name: HOME / name for name in (".tool-versions", ".config/mise/config.toml")}
    mounts = [Mount(place, place) for place in paths]
    mounts += [Mount(file, at) for file, at in configs.items() if os.path.isfile(file) and _is_safe(file)]
    return Toolchains(env, mounts, list(_files_to_blank([Path("/usr"), *paths])))


def search_path(folders: Iterable[Path | str]) -> str:
    """PATH, with the places where `setup` may install programs."""
    last = [HOME / ".cargo/bin", HOME / "go/bin", UV.parent]
    return os.pathsep.join(map(str, [HOME / ".local/bin", *folders, *last]))


def uv_mount() -> Mount:
    return Mount(Path(find_uv_bin()), UV)


def host_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """The host's locale and package mirrors."""
    return {
        name: value
        for name, value in environ.items()
        if _SETTINGS.fullmatch(name) and not holds_credential(value)
    }


def _is_safe(config: Path) -> bool:
    try:
        return not holds_credential(config.read_text(errors="replace"))
    except OSError:
        return False


def _files_to_blank(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        configs = (folder / name for name in _CONFIGS)
        yield from (config for config in configs if os.path.isfile(config) and not _is_safe(config))
        if os.path.isfile(folder / _REHASH_HOOK):
            yield folder / _REHASH_HOOK


def _is_system(path: Path) -> bool:
    return path.parts[:2] in _SYSTEM_PARTS


def _links(folder: Path) -> list[str]:
    return [entry.path for entry in os.scandir(folder) if entry.is_symlink()]


@cache
def _links_out_of_system(folder: Path) -> list[str]:
    """A distribution's thousands of links stay within /usr. GitHub's runners add others, such as `go`."""
    # Most name a file beside them, which is looked at in its own turn.
    elsewhere = (link for link in _links(folder) if "/" in os.readlink(link))
    real_folder = cache(os.path.realpath)  # They pass through the same few folders.

    def followed(link: str) -> str:
        for _ in range(_MAX_LINKS):
            parent, name = os.path.split(link)
            if not os.path.islink(link := os.path.join(real_folder(parent), name)):
                break
            link = os.path.join(real_folder(parent), os.readlink(link))
        return link

    return [link for link in elsewhere if not _is_system(Path(followed(link)))]


def _outermost(paths: set[Path]) -> list[Path]:
    return sorted(path for path in paths if not _is_system(path) and paths.isdisjoint(path.parents))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class _MountCollector:
    """Collects the paths to mount. It uses `os.path`, which treats a forbidden path as a missing one."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.paths: set[Path] = set()
        self._seen: set[Path] = set()
        # Neither these nor a folder that holds one may be mounted whole.
        private = (".local/share", ".config", ".cargo/credentials.toml")
        self._private = [_real(home / name) for name in private]
        self._private += [HOME / ".local/bin", Path("/tmp"), Path("/etc"), Path("/run")]

    def may_mount(self, path: Path) -> bool:
        if not path.is_absolute() or ".." in path.parts or path.is_relative_to(WORKTREE):
            return False
        real = _real(path)
        return not any(private.is_relative_to(real) for private in self._private)

    def add(self, path: Path) -> bool:
        if allowed := self.may_mount(path) and os.path.exists(path):
            self.paths |= {path, _real(path)}
        return allowed

    def add_programs(self, folder: Path) -> None:
        self._add_installation(folder)
        if os.access(folder, os.R_OK):
            is_distributions = _real(folder) in (Path("/usr/bin"), Path("/usr/sbin"))
            for link in _links_out_of_system(_real(folder)) if is_distributions else _links(folder):
                self.add_program(Path(link))

    def add_program(self, program: Path) -> None:
        """Adds a program, its installation, and each symlink on the way to it."""
        if program in self._seen or not (os.path.isfile(program) and os.access(program, os.X_OK)):
            return
        self._seen.add(program)
        packages = [parent for parent in program.parents if parent.name == "node_modules"]
        if packages:
            self.add(packages[-1])
        elif program.parent.name in ("bin", "libexec") or program.is_relative_to("/opt"):
            self._add_installation(program.parent)
        self.add(program)
        if program.is_symlink():
            self.add_program(Path(os.path.normpath(_real(program.parent) / program.readlink())))

    def _add_installation(self, programs: Path) -> None:
        if programs in self._seen:
            return
        self._seen.add(programs)
        self._add_installation(_real(programs))
        self.add(programs)
        prefix = programs.parent
        if _is_system(programs) or not self.may_mount(prefix):
            return
        if os.path.isfile(prefix / "pyvenv.cfg"):
            # In parts, since `python -m venv .` makes the project's own folder the prefix.
            self._add_parts(prefix, "pyvenv.cfg")
            self._add_base_interpreter(prefix / "pyvenv.cfg")
        elif any(any(prefix.glob(marker)) for marker in _MARKER_FILES):
            self.add(prefix)
        elif prefix.parent.is_relative_to("/opt"):
            self._add_parts(prefix, "boot")

    def _add_parts(self, prefix: Path, extra: str) -> None:
        for part in (*_PARTS, extra):
            self.add(prefix / part)

    def _add_base_interpreter(self, config: Path) -> None:
        if home := re.search(r"^home\s*=\s*(/.*?)\s*$", config.read_text(errors="replace"), re.MULTILINE):
            self._add_installation(Path(home[1]))
            self.add_program(Path(home[1], "python3"))

    def implied_roots(self, path: list[Path]) -> dict[str, Path]:
        """Version managers' root variables. They default to HOME, which is another folder in the sandbox."""
        defaults = {
            "PYENV_ROOT": ".pyenv",
            "RBENV_ROOT": ".rbenv",
            "VOLTA_HOME": ".volta",
            "ASDF_DATA_DIR": ".asdf",
            "MISE_DATA_DIR": ".local/share/mise",
        }
        roots = {name: self.home / folder for name, folder in defaults.items()}
        roots = {name: root for name, root in roots.items() if any(root in entry.parents for entry in path)}
        if any(os.path.exists(entry / "rustup") for entry in path):
            roots["RUSTUP_HOME"] = self.home / ".rustup"
        return roots
