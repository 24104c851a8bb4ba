"""Detects a Rust project."""

from zerowright.environment.detection.project import Plan, Project, table

MANIFESTS = ("Cargo.toml",)
PROGRAMS = r"cargo"

_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


def plan(project: Project) -> Plan:
    if "Cargo.toml" not in project.paths:
        return Plan()
    crates = (project.toml(path) for path in project.paths if path.rpartition("/")[2] == "Cargo.toml")
    setup = ["cargo fetch"] if any(map(_needs_downloads, crates)) else []
    workspace = " --workspace" if "workspace" in project.toml("Cargo.toml") else ""
    return Plan(setup, {"cargo test": f'cargo test{workspace} --no-fail-fast > "$ZERO_JUNIT"'})


def _needs_downloads(crate: dict[str, object]) -> bool:
    scopes = [crate, table(crate, "workspace"), *table(crate, "target").values()]
    sources = (source for scope in scopes for name in _TABLES for source in table(scope, name).values())
    return any(table(source).keys().isdisjoint({"path", "workspace"}) for source in sources)
