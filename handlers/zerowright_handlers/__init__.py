"""One short module a GitHub event."""
