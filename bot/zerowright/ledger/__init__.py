"""The database: everything that must survive a crash."""
