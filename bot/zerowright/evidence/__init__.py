"""Runs a repository's checks on a change and on its base, compares the results, and grades the change.

Start at `collect.collect_evidence`. `runner` runs the checks, `reports` parses what they wrote,
`comparison` compares that test by test, and `grading` picks the grade.
"""
