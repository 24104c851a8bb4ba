"""App authentication, the API client and the Markdown that we post."""
