"""The database, SQLite or PostgreSQL, which holds everything that must survive a crash.

Start with `tables`, the schema, and `database`, which opens it. The other modules are queries, by subject.
"""
