"""The commands, and the place where settings become wired-up objects."""
