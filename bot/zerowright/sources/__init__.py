"""Fetches an issue from GitHub, GitLab, Jira, Linear or Azure DevOps, as the task for `zerowright run`.

Start at `references.fetch_issue`. Each tracker has a module, and implements `base.Tracker`.
"""
