"""Tells when a commit with swapped test files can use the `setup` of the commit that its code is from."""

import re

from zerowright.environment.environments import Environments
from zerowright.environment.manifests import read_by_install
from zerowright.environment.shell_steps import steps_of_script
from zerowright.workspace.listing import EXECUTABLE, FILE
from zerowright.workspace.worktree import highest_deleted

_COPIES_NO_FILE = re.compile(
    r"(uv |python[\d.]* -m )?pip3? install( (-q|--no-deps|--compile-bytecode|-e \S+))+"
    r"|uv sync(?!.*--no-editable).*|(uv tool run )?poetry install.*"
)


def swapped_files(environments: Environments, same_code: str, commit: str) -> dict[str, bytes | None] | None:
    """The files that turn `same_code` into `commit`, with None for a file or folder that is deleted.

    Returns None unless `setup` can have neither compiled nor copied any of them: they are Python files,
    and it only makes editable installs.
    """
    mirror, policy = environments.mirror, environments.policy
    steps = [step.strip("() ") for command in policy.setup or () for step in steps_of_script(command)]
    if not steps or not all(map(_COPIES_NO_FILE.fullmatch, steps)):
        return None
    if any(re.search(r"\binstall\b.* ['\"]?\.(?![\w.])", command) for command in policy.install or ()):
        return None  # It installs a package of the repository, and may copy it.
    before, after = mirror.entries(same_code), mirror.entries(commit)
    paths = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    if not all(path.endswith(".py") for path in paths) or read_by_install(paths, policy.manifests):
        return None
    written = [path for path in paths if path in after]
    # Writing content sets no mode: a file keeps the one that it has, and a new one is plain.
    modes = {(before[path].mode if path in before else FILE, after[path].mode) for path in written}
    if not modes <= {(FILE, FILE), (EXECUTABLE, EXECUTABLE)}:
        return None
    contents = mirror.read_all(commit, written)
    return dict.fromkeys(highest_deleted(paths, after)) | contents if len(contents) == len(written) else None
