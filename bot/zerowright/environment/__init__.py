"""Prepares a commit for running commands: a sandboxed worktree in which the policy's `setup` has run.

Start at `environments.Environments`. `detection` finds `setup` and checks when the policy has none.
"""
