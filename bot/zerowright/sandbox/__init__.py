"""Runs untrusted commands with nothing but a worktree."""
