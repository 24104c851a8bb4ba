"""`doctor`: finds what is wrong with a set-up, and names each fix. `command` lists the checks."""
