"""Recognises the files that declare or lock dependencies, which are all that `install` gets to read."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from zerowright.core.path_patterns import PathPatterns

_MANIFESTS = PathPatterns(
    [
        *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock"),
        *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt", "constraints*.txt"),
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"),
        *("yarn.lock", ".yarnrc.yml", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
        *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work", "Gemfile", "Gemfile.lock"),
    ]
)
# These configure an installer, but declare no dependency.
_INSTALLER_FILES = (
    *("uv.toml", "poetry.toml", "pdm.lock", "pylock*.toml", "**/requirements/**", ".python-version"),
    *(".yarnrc", "**/.yarn/**", ".pnpmfile.*", "**/patches/**", "bun.lock", "bun.lockb", "bunfig.toml"),
    *("go.work.sum", "rust-toolchain", "rust-toolchain.toml", "**/.cargo/config*", "*.gemspec"),
    *("**/.bundle/config", "composer.json", "composer.lock", ".tool-versions", ".nvmrc", ".node-version"),
    *(
        ".ruby-version",
        "**/vendor/cache/**",
        "pom.xml",
        "mvnw",
        "**/.mvn/**",
        ".gitmodules",
        ".gitattributes",
    ),
    *("*.gradle", "*.gradle.kts", "gradle.properties", "gradlew", "**/gradle/**"),
)
_WORD = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*")


def read_by_install(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The files that `install` may read. `patterns` are the policy's `manifests`."""
    return list(_read_by_install(tuple(paths), tuple(patterns)))


@lru_cache(maxsize=4)  # Each step asks about the whole repository, and its paths seldom change.
def _read_by_install(paths: tuple[str, ...], patterns: tuple[str, ...]) -> list[str]:
    usual, more = PathPatterns(_INSTALLER_FILES), PathPatterns(patterns)
    return [
        path
        for path in paths
        if is_manifest(path) or more.match_file(path) or (usual.match_file(path) and not is_fixture(path))
    ]


def packages_added(manifests: Iterable[tuple[str, str]]) -> frozenset[str]:
    """The `package_key` of each word that manifests gain, given each one's text before and after."""
    words = [[{*map(package_key, _WORD.findall(text))} for text in pair] for pair in manifests]
    return frozenset(word for before, after in words for word in after - before)


def package_key(name: str) -> str:
    """A name without what often differs between a package and its module: `PyYAML` and `yaml` agree."""
    return re.sub(r"^(python|py)|[-_.]", "", name.lower())


def is_manifest(path: str) -> bool:
    return _MANIFESTS.match_file(path) and not is_fixture(path)


def is_fixture(path: str) -> bool:
    return any(part in ("fixtures", "__fixtures__", "testdata") for part in path.split("/"))
