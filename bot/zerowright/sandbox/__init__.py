"""Runs untrusted commands that see only a worktree, a home folder and read-only toolchains.

Start with `base` for the interface, then `bubblewrap`, the default. `proxy` is the only way to the network.
"""
