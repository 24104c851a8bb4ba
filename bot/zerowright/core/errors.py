"""The errors that reach a person. Each message says what is wrong and what to do about it."""


class ZerowrightError(Exception):
    """Shown as its message, never as a traceback."""

    exit_code = 1


class ConfigError(ZerowrightError):
    """A setting, a file, an argument or the machine itself must be changed."""

    exit_code = 2


class Cancelled(Exception):
    """The run was stopped, or another worker took it over: unwind, and record nothing."""
