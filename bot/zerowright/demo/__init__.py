"""Fakes for GitHub, Slack and the model, for the tests and the demo."""
