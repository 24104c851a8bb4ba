"""The commands about runs. `commands` declares them; then read `start` and `follow`."""
