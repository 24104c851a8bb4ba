"""Recognises the files that declare or lock dependencies."""

from pathlib import PurePosixPath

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
FIXTURE_FOLDERS = {"fixtures", "__fixtures__", "testdata"}


def is_manifest(path: str) -> bool:
    return _MANIFESTS.match_file(path) and FIXTURE_FOLDERS.isdisjoint(PurePosixPath(path).parts)
