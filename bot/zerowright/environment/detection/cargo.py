"""Detects a Rust crate or workspace."""

import shlex

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Plan, Project, flags, table

MANIFESTS: tuple[str, ...] = ("Cargo.toml",)
PROGRAMS = r"cargo"
TEST_COMMAND = r"^cargo (\+\S+ )?(test|nextest)\b"

_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


def plan(project: Project) -> Plan:
    if not project.has("Cargo.toml"):
        return Plan()
    crates = (project.toml(path) for path in project.paths if path.rpartition("/")[2] == "Cargo.toml")
    is_workspace = "workspace" in project.toml("Cargo.toml")
    words = ["cargo", "test", *(["--workspace"] if is_workspace else []), *_features(project)]
    fetch = ["cargo fetch"] if any(map(_needs_downloads, crates)) else []
    return Plan(
        [Check(name="cargo test", run=f'{shlex.join(words)} --no-fail-fast > "$ZERO_JUNIT"')],
        # `cargo fetch` reads the sources. Code that does not compile is for the check to report.
        setup=[*fetch, f"{shlex.join(words)} --no-run || true"],
        includes_subfolders=is_workspace,
    )


def tools(project: Project) -> dict[str, str]:
    manifest = project.toml("Cargo.toml")
    oldest = (table(manifest, "package") | table(manifest, "workspace", "package")).get("rust-version")
    return {"rust": f">={oldest}" if isinstance(oldest, str) else ""}


def _features(project: Project) -> list[str]:
    """The features that CI turns on, unless they may need a nightly compiler."""
    in_ci = project.ci.sole(TEST_COMMAND)
    if not in_ci or "nightly" in f"{in_ci.text} {[job.versions for job in project.ci.jobs]}":
        return []
    return (
        ["--all-features"]
        if "--all-features" in in_ci.words
        else flags("--features", in_ci.values("--features", "-F"))
    )


def _needs_downloads(crate: dict[str, object]) -> bool:
    scopes = [crate, table(crate, "workspace"), *table(crate, "target").values()]
    sources = (source for scope in scopes for name in _TABLES for source in table(scope, name).values())
    return any(table(source).keys().isdisjoint({"path", "workspace"}) for source in sources)
