"""What starts work: webhooks, schedules, and CI on a watched pull request. Start with `webhooks`."""
