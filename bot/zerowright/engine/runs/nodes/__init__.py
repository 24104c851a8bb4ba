"""One module a kind of node. Each runs one visit and returns the step to record."""
