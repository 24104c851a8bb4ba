"""The `zerowright` command.

Start with `main`, which leads to each command, and `wiring`, which builds `Services` from the settings.
"""
