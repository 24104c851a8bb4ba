"""Workflow graphs. `nodes` defines the file format, and `loading` reads and validates a file."""
