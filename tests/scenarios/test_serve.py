import subprocess
import sys

import pytest


def zerowright(*arguments, env):
    return subprocess.run(
        [sys.executable, "-m", "zerowright", *arguments], env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("overrides", "fix"),
    [
        ({"ZERO_WEBHOOK_SECRET": ""}, "ZERO_WEBHOOK_SECRET"),
        ({"ZERO_PRIVATE_KEY": "not a key"}, "ZERO_PRIVATE_KEY_PATH"),
        ({"PATH": "/nonexistent"}, "install bubblewrap"),
    ],
)
def test_serve_refuses_to_start_and_names_the_fix(fakes, overrides, fix):
    done = zerowright("serve", "--port", "0", env=fakes.environ | overrides)

    assert done.returncode == 2
    assert fix in done.stderr
    assert "Traceback" not in done.stderr


def test_a_terminal_that_takes_only_ascii_gets_no_traceback(tmp_path):
    done = zerowright("settings", env={"ZERO_HOME": str(tmp_path / "zoë"), "PYTHONIOENCODING": "ascii"})

    assert (done.returncode, "zo?" in done.stdout) == (0, True)
