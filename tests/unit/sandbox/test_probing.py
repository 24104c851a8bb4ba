import pytest

from zerowright.core.errors import ConfigError
from zerowright.sandbox.container import Container


def test_a_container_is_probed_in_the_thread_that_ctrl_c_interrupts(tmp_path):
    sandbox = Container({"PATH": str(tmp_path)}, image="python:3.12")

    with pytest.raises(ConfigError, match="on PATH"), sandbox.probing():
        pytest.fail("the block ran beside the probe")
