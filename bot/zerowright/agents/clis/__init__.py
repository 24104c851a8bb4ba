"""One module an agent CLI: how to start it, and how to read it."""
