"""A run's state (`run`), its history (`steps`) and what it does next (`decide`). Start there."""
