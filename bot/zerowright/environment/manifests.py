"""Recognises the files that declare or lock dependencies."""

from pathspec import GitIgnoreSpec

_MANIFESTS = GitIgnoreSpec.from_lines(
    [
        *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock"),
        *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt", "constraints*.txt"),
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"),
        *("yarn.lock", ".yarnrc.yml", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
        *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work", "Gemfile", "Gemfile.lock"),
    ]
)


def is_manifest(path: str) -> bool:
    return _MANIFESTS.match_file(path) and not is_fixture(path)


def is_fixture(path: str) -> bool:
    return any(part in ("fixtures", "__fixtures__", "testdata") for part in path.split("/"))
