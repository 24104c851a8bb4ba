"""Finds `setup` and checks for a repository that configures none. Start at `detect`."""
