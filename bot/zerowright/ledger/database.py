"""Opens the database, migrated, and hands out transactions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import sqlite

from zerowright.core.errors import ConfigError

REVISION = "0001"


@dataclass
class Transaction:
    connection: sa.Connection
    after_commit: list[Callable[[], None]] = field(default_factory=list)

    def execute(self, statement: sa.Executable) -> sa.CursorResult[Any]:
        return self.connection.execute(statement)

    def insert_new(self, table: sa.Table, **values: object) -> bool:
        """False, with nothing written, when a unique column already holds one of the values."""
        return self.execute(sqlite.insert(table).values(values).on_conflict_do_nothing()).rowcount == 1


class Ledger:
    def __init__(self, home: Path) -> None:
        url = sa.URL.create("sqlite", database=str(home / "ledger.db"))
        self.engine = sa.create_engine(url, max_overflow=-1, hide_parameters=True)
        sa.event.listen(self.engine, "connect", _configure)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite does not wait its turn to switch a new file to WAL.
            with FileLock(home / "ledger.lock"), self.engine.begin() as connection:
                _migrate(connection)
        except (OSError, sa.exc.DatabaseError) as error:
            reason = getattr(error, "orig", error)
            raise ConfigError(f"Cannot open the ledger in {home}: {reason}. Check ZERO_HOME.") from None

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Takes the write lock at its first write, so put the guarding write first."""
        with self.engine.begin() as connection:
            transaction = Transaction(connection)
            yield transaction
        for callback in transaction.after_commit:
            callback()

    def ping(self) -> None:
        with self.transaction() as tx:
            tx.execute(sa.text("SELECT version_num FROM alembic_version"))


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = "IMMEDIATE"
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(connection: sa.Connection) -> None:
    if sa.inspect(connection).has_table("alembic_version"):
        found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == REVISION:
            return
        if found > REVISION:
            raise ConfigError(f"A newer Zerowright wrote this ledger (format {found}). Upgrade to open it.")

    # Slow to import, and needed once a release.
    from alembic import command
    from alembic.config import Config

    # The driver would commit each schema change by itself, and a crash would leave half of them.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "zerowright.ledger:migrations")
    command.upgrade(config, "head")
