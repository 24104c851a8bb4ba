"""A fake GitHub that keeps state, and serves REST, GraphQL, real git and webhooks over HTTP.

Start at `server.FakeGitHub`. A test acts as a person through `repository.FakeRepository` and the issues
and pull requests that it returns. The bot reaches the same objects through the routes in `rest*`.
"""
