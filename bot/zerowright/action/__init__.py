"""The GitHub Action: its inputs become a call of the command line, and the run becomes its outputs."""
