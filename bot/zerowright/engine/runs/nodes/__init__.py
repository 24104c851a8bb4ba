"""One module for each kind of node. Its `run` executes one visit, and returns the step to record."""
