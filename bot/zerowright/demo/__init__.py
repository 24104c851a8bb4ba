"""Fakes of GitHub, Slack and the model, served on loopback for the tests and for `zerowright demo`.

Start at `fakes.serving_fakes`, which starts all three. `shop` is the example repository that they work on.
"""
