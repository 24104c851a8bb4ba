"""Rust."""

from zerowright.environment.detection.project import Plan, Project, table

MANIFESTS = ("Cargo.toml",)
PROGRAMS = r"cargo"

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")


def plan(project: Project) -> Plan:
    if "Cargo.toml" not in project.paths:
        return Plan()
    crates = (project.toml(path) for path in project.paths if path.rpartition("/")[2] == "Cargo.toml")
    setup = ["cargo fetch"] if any(map(_downloads, crates)) else []
    workspace = " --workspace" if "workspace" in project.toml("Cargo.toml") else ""
    return Plan(setup, {"cargo test": f'cargo test{workspace} --no-fail-fast > "$ZERO_JUNIT"'})


def _downloads(crate: dict[str, object]) -> bool:
    scopes = [crate, table(crate, "workspace"), *table(crate, "target").values()]
    sources = (source for scope in scopes for kind in _KINDS for source in table(scope, kind).values())
    return any(table(source).keys().isdisjoint({"path", "workspace"}) for source in sources)
