"""Mirrors, worktrees and commits: all of the git that runs on the host."""
