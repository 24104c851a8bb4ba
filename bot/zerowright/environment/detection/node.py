"""Detects a JavaScript package or workspace, and its package manager."""

import re
import shlex

from zerowright.core.config.policy import Check
from zerowright.environment.detection.node_scripts import bootstraps, reporting_checks
from zerowright.environment.detection.project import Plan, Project, table
from zerowright.environment.node_installs import hooks_reading_source, workspace_members

MANIFESTS: tuple[str, ...] = ("package.json",)
PROGRAMS = r"node|np[mx]|pnp[mx]|yarn|node_modules|jest|vitest|mocha|eslint|tsc"
TEST_COMMAND = (
    r"^(npm|npx|pnpm|yarn|nr|node) (?!i |install |add )(.* )?"
    r"(\S*test\S*|jest|mocha|coverage|(?<=run )(ci|check))(?!\S)"
)

_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_TEST_FILE = re.compile(r"(^|/)(test/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js$")
_PNPM_BY_LOCKFILE = {"5": "7", "6": "8"}
_NODE_FOR_PNPM = {9: 18, 11: 22}
_INSTALL_GLOBALLY = "npm install --global --prefix ~/.local"
_MODERN_YARN = 'YARN_HTTPS_PROXY="$HTTPS_PROXY" yarn install'
"""Yarn 2 and later ignore the usual name for the sandbox's proxy."""
_USE_NODE_MODULES = {"YARN_NODE_LINKER": "node-modules"}
"""`npx` needs that folder. Without the same setting, a later `yarn` says that nothing is installed."""
_ALLOW_NPM = "export npm_config_force=true npm_config_loglevel=error; "
"""`npx` and `npm run` otherwise refuse a project whose `devEngines` names another package manager."""
_MAX_MEMBER_CHECKS = 30


def plan(project: Project) -> Plan:
    members = _members(project)
    packages = [project, *map(project.within, members)]
    manager, get_manager, install = _package_manager(project)
    sources = [str(source) for package in packages for source in _dependencies(package).values()]
    hooks = [hook for package in packages for hook in _install_hooks(package)]
    setup: list[str] = []
    if not (sources or members):
        installs = []
    elif any(source.startswith(("file:", ".")) for source in sources):
        # Such a dependency may be copied, and the copy must be of this tree's code.
        installs, setup = get_manager, [install]
    elif hooks and install.startswith("npm") and not (members or project.has("binding.gyp")):
        # `npm rebuild` runs the dependencies' hooks, and not the project's.
        installs = [f"{install} --ignore-scripts", "npm rebuild"]
        setup = [f"npm run {name}" for name in hooks]
    elif hooks:
        # The hooks read the project's code, and no package manager can skip them alone.
        skip = "--mode=skip-build" if _MODERN_YARN in install else "--ignore-scripts"
        installs, setup = [*get_manager, f"{install} {skip}"], _run_hooks(manager, install)
    else:
        installs = [*get_manager, install]
    if bootstraps(_scripts(project), _test_script(project)):
        setup.append(f"npx lerna bootstrap --npm-client={manager}")
    if "build" in _scripts(project) and _builds_before_tests(project):
        setup.append(f"{manager} run build")
    checks = _checks(project, members)
    if _required_manager(project).get("name", "npm") != "npm":
        checks = [check.model_copy(update={"run": _ALLOW_NPM + check.run}) for check in checks]
    env = _USE_NODE_MODULES if _MODERN_YARN in install else {}
    return Plan(checks, installs, setup, env=env, includes_subfolders=bool(members))


def tools(project: Project) -> dict[str, str]:
    declared = str(table(project.json("package.json"), "engines").get("node", ""))
    # `engines` is often far older than the package manager can run on.
    pnpm = re.search(r" pnpm@(\d+)", "".join(_package_manager(project)[1]))
    oldest = max(
        (node for since, node in _NODE_FOR_PNPM.items() if pnpm and int(pnpm[1]) >= since), default=0
    )
    allows_older = all(int(major) < oldest for major in re.findall(r"(?<![.\d])\d+", declared)[:1])
    return {"node": f">={oldest}" if oldest and allows_older else declared}


def _package_manager(project: Project) -> tuple[str, list[str], str]:
    """The program that runs scripts, the commands that get the package manager, and its install command.

    The manager's version must fit the lock file, whose format differs between versions.
    """
    required = _required_manager(project)
    named = (
        project.json("package.json").get("packageManager")
        or f"{required.get('name')}@{required.get('version')}"
    )
    found = re.match(r"(npm|pnpm|yarn)@[~^]?(\d[\w.-]*)", str(named))
    manager, version = found.groups() if found else ("", "")
    if manager == "pnpm" or (not manager and project.has("pnpm-lock.yaml", "pnpm-workspace.yaml")):
        lockfile = re.match(r"lockfileVersion: \D?(\d+)", project.text("pnpm-lock.yaml"))
        version = version or _PNPM_BY_LOCKFILE.get(lockfile[1] if lockfile else "", "10")
        return "pnpm", [f"{_INSTALL_GLOBALLY} pnpm@{version}"], "pnpm install"
    if manager == "yarn" or (not manager and project.has("yarn.lock")):
        version = version or ("4" if "__metadata:" in project.text("yarn.lock") else "1")
        if version.partition(".")[0] == "1":
            return "yarn", [f"{_INSTALL_GLOBALLY} yarn@{version}"], "yarn install"
        install = _MODERN_YARN + ("" if project.has("yarn.lock") else " --no-immutable")
        return "npm", [f"{_INSTALL_GLOBALLY} @yarnpkg/cli-dist@{version}"], install
    return "npm", [], "npm ci" if project.has("package-lock.json", "npm-shrinkwrap.json") else "npm install"


def _required_manager(project: Project) -> dict[str, object]:
    return table(project.json("package.json"), "devEngines", "packageManager")


def _run_hooks(manager: str, install: str) -> list[str]:
    """Runs the install scripts of the dependencies, and then those of the project."""
    if _MODERN_YARN in install:
        return [install]
    if manager == "yarn":
        return ["yarn install --force"]
    return (
        ["pnpm rebuild --recursive", install]
        if manager == "pnpm"
        else ["npm rebuild", "npm install --no-save"]
    )


def _builds_before_tests(project: Project) -> bool:
    build = r"^(npm|pnpm|yarn|nr) (\S+ )*build$"
    return any(re.search(build, each.text) for each in project.ci.commands(f"{build}|{TEST_COMMAND}")[:1])


def _checks(project: Project, members: list[str]) -> list[Check]:
    """The root's tests if they report test by test, else each workspace member's, else `npm test`."""
    if checks := _reporting_checks(project):
        return checks
    own = _by_exit_status(project)
    packages = {folder: project.within(folder) for folder in members}
    in_members = [
        check.model_copy(update={"dir": folder})
        for folder, package in packages.items()
        for check in _reporting_checks(package) or _by_exit_status(package)
    ]
    if own and not 0 < len(in_members) <= _MAX_MEMBER_CHECKS:
        return own
    only_delegates = re.fullmatch(
        r"(turbo|lerna|nx|(p?npm|yarn) (\S+ )*(-r|--recursive|--filter\S*|-ws|-{0,2}workspaces))\b[^&;]*",
        _scripts(project).get("test", ""),
    )
    return in_members if only_delegates else [*own, *in_members]


def _reporting_checks(package: Project) -> list[Check]:
    scripts = _scripts(package)
    if script := _test_script(package):
        return reporting_checks(scripts, script)
    runner = next((name for name in ("vitest", "jest", "mocha") if name in _dependencies(package)), None)
    if runner and any(re.search(r"(?i)test|spec", path) for path in package.paths) and not _members(package):
        return reporting_checks({"test": runner}, "test")
    candidates = [] if _members(package) else sorted(filter(_TEST_FILE.search, package.ending_in("js")))[:20]
    uses_node = any("node:test" in package.text(path) for path in candidates)
    return reporting_checks({"test": "node --test"}, "test") if uses_node else []


def _by_exit_status(package: Project) -> list[Check]:
    script = _test_script(package)
    command = "npm test" if script == "test" else shlex.join(["npm", "run", script])
    return [Check(name=command, run=command)] if script else []


def _test_script(package: Project) -> str:
    """`test`, or else the script that CI runs in its place."""
    in_ci = [
        word for command in package.ci.commands(TEST_COMMAND) for word in command.words if "test" in word
    ]
    return next(filter(_scripts(package).get, ["test", *in_ci, "test:unit"]), "")


def _members(project: Project) -> list[str]:
    """The folders of a workspace's packages."""
    declared = project.json("package.json").get("workspaces")
    if not declared and project.has("lerna.json"):
        declared = project.json("lerna.json").get("packages", ["packages/*"])
    listed = project.text("pnpm-workspace.yaml")
    return (
        workspace_members(declared, listed, project.folders_with("package.json"))
        if declared or listed
        else []
    )


def _scripts(package: Project) -> dict[str, str]:
    return {
        name: run.strip()
        for name, run in table(package.json("package.json"), "scripts").items()
        if isinstance(run, str) and "\0" not in run and "no test specified" not in run
    }


def _install_hooks(package: Project) -> list[str]:
    return hooks_reading_source(_scripts(package)) + ["install"] * package.has("binding.gyp")


def _dependencies(package: Project) -> dict[str, object]:
    manifest = package.json("package.json")
    return {name: source for key in _DEPENDENCY_TABLES for name, source in table(manifest, key).items()}
