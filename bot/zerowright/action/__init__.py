"""The GitHub Action: turns its inputs into a `zerowright run`, and the run into its outputs.

Start with `__main__`. It calls one of the two modes, `repository` or `context`.
"""
