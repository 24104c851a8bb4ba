"""Applies intents, inside the caller's transaction. Start with `apply`."""
