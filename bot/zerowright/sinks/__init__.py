"""Sends notifications: to Slack, to a webhook, or to the terminal.

Start at `configured`, which defines `Sink` and builds each sink from the operator's settings.
"""
