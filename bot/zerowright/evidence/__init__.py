"""Runs a repository's checks on a change and on its base, compares the results, and grades the change.

Start at `collect.collect_evidence`. `check_runs` decides what to run for one check and `runner` runs it.
`reports` parses what it wrote, `comparison` compares that test by test, and `grading` picks the grade.
"""
