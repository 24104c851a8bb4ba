"""Finds and masks secrets. Start with `redactor`; the other modules each find one kind."""
