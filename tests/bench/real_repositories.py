"""Runs `zerowright verify`, with no policy, on the real fixes in real_repositories.toml.

Usage: real_repositories.py CLONES [--by-hand] [OWNER/NAME ...]

CLONES holds a clone of each repository, named OWNER+NAME. One that is missing is skipped. `--by-hand` also
grades and times each fix without Zerowright, by two scripts that you write and put in CLONES:
OWNER+NAME.install.sh and OWNER+NAME.test.sh. They run outside any sandbox.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

FIXES = Path(__file__).with_suffix(".toml")
TIME_LIMIT = 1800


def timed(command, folder, env=None):
    start = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=TIME_LIMIT, check=False
    )
    return done, time.monotonic() - start


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


def by_hand(clone, fix):
    """The grade that exit statuses give, and the seconds to install and to test once."""
    install, test = (["sh", "-e", f"{clone}.{step}.sh"] for step in ("install", "test"))
    with TemporaryDirectory() as folder:
        git(clone, "clone", "--quiet", "--no-checkout", ".", folder)
        git(folder, "checkout", "--quiet", fix["fix"])
        installed, install_seconds = timed(install, folder)
        with_fix, test_seconds = timed(test, folder)
        git(folder, "checkout", "--quiet", fix["base"], "--", *fix["code"])
        without_fix, _ = timed(test, folder)
    if failure := next((done for done in (installed, with_fix) if done.returncode), None):
        print((failure.stdout + failure.stderr)[-2000:], file=sys.stderr)
        return "does not pass", install_seconds, test_seconds
    return "proven" if without_fix.returncode else "checked", install_seconds, test_seconds


def verified(clone, fix):
    """The grade, and the seconds for a first `verify` with empty caches and for the same one again."""
    command = [Path(sys.executable).with_name("zerowright"), "verify", "--json", fix["base"], fix["fix"]]
    with TemporaryDirectory() as data:
        env = os.environ | {"ZERO_HOME": data}
        first, first_seconds = timed(command, clone, env)
        _, again_seconds = timed(command, clone, env)
    Path(f"{clone}.verify.log").write_text(first.stderr + first.stdout)
    return json.loads(first.stdout or "{}").get("grade", "error"), first_seconds, again_seconds


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("repositories", nargs="*")
    parser.add_argument("--by-hand", action="store_true")
    options = parser.parse_intermixed_args()
    right = []
    for name, fix in tomllib.loads(FIXES.read_text()).items():
        clone = options.clones.resolve() / name.replace("/", "+")
        if not clone.is_dir() or name not in (options.repositories or [name]):
            continue
        grade, first, again = verified(clone, fix)
        right.append(grade == fix["grade"])
        row = f"{name:28} {grade:9} expected {fix['grade']:8} first {first:4.0f} s, again {again:4.1f} s"
        if options.by_hand:
            grade, install, test = by_hand(clone, fix)
            ratio = first / (install + test)
            row += f"; by hand {grade}, install {install:.0f} s, test {test:.0f} s; {ratio:.1f} times"
        print(row, flush=True)
    print(f"{sum(right)} of {len(right)} got the expected grade. Load average: {os.getloadavg()[1]:.1f}")
    return 0 if right and all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
