"""Agent CLIs, one module each: how to start it and parse its output. Start with `harness`, then `pi`."""
