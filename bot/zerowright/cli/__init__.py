"""The `zerowright` command.

Start with `main`, which declares the commands, and `wiring`, which builds `Services` from the settings.
"""
