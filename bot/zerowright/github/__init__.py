"""Talks to GitHub: authentication, reading a repository, and everything that we post.

Start at `repo.Repo` for reads and `writes` for writes. Both use `api.Api`, authenticated by `app.App` or
`personal_token.PersonalToken`. `render.Renderer` turns `templates/` into the Markdown that is posted.
"""
