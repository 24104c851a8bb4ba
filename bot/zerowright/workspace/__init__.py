"""All of the git that runs on the host. Start with `mirror`, then `worktree`; `git` runs the commands."""
