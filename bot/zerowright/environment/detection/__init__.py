"""Works out how a repository runs, when its policy does not say. Start at `detect`."""
