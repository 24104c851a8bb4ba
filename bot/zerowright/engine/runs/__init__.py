"""Executes a run, one step for each job. Start with `advance`."""
