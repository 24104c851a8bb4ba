"""Issue trackers, from which `zerowright run` takes a task."""
