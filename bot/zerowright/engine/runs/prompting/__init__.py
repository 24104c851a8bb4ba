"""Calls an agent for a node, within the run's limits. Start with `ask_agent`."""
