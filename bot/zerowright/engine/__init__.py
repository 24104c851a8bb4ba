"""Moves runs forward, one node at a time, and sends what they have to say."""
