"""Prepares a commit for running commands: a sandboxed worktree in which `install` and `setup` have run.

Start at `environments.Environments`. `snapshots` keeps what those commands produced. `detection` finds the
commands and the checks when the policy has none.
"""
