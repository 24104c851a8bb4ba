"""Parses test reports (start at `read.read_report`) and linters' output (`diagnostics`)."""
