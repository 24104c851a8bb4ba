"""Types and decisions, with no I/O and no clock. Start with `order`, then `runs`.

Handlers import `events`, `intents`, `order` and `routing`, so the names in those are public.
"""
