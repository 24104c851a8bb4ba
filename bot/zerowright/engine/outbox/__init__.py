"""Writes to GitHub and notifications. `post` stores one, and `send` sends it after the commit."""
