"""Harnesses: the ways to put a prompt to an agent and get a validated answer."""
