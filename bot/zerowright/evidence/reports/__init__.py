"""Parses test reports (start at `junit.read_report`) and linters' output (`diagnostics`)."""
