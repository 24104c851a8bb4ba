"""Harnesses: each gives a prompt to one kind of coding agent, and returns its validated answer.

Start with `base` for the interface, then `runtimes`, which picks `builtin`, `clis`, `acp` or `command`.
"""
