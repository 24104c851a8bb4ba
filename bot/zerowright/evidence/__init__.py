"""Runs a repository's checks on the host's authority and grades the result."""
