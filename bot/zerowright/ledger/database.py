"""Opens the database, migrates it, and starts transactions."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa
from filelock import FileLock

from zerowright.core.errors import ConfigError
from zerowright.ledger import tables

REVISION = "0007"

UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""Errors that mean the database is down or busy. A job that meets one is retried."""

_BUSY_SECONDS = 30
_BUSY_PRAGMA = f"busy_timeout={_BUSY_SECONDS * 1000}"

# A frozen process must lose its locks, so that another worker can take over its runs.
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "options": "-c idle_in_transaction_session_timeout=10s",
}


@dataclass
class Transaction:
    """A database transaction. The callbacks in `after_commit` are called once it has committed."""

    connection: sa.Connection
    after_commit: list[Callable[[], None]] = field(default_factory=list)

    def execute(self, statement: sa.Executable, **parameters: object) -> sa.CursorResult[Any]:
        """`parameters` fill a statement that was built once, since building costs more than running."""
        return self.connection.execute(statement, parameters)

    def insert_new(self, table: sa.Table, **values: object) -> bool:
        """Inserts a row. Returns False, with nothing written, if it conflicts with a unique column."""
        statement = _insert_unless_present(self.connection.dialect.name, table)
        return self.connection.execute(statement, values).rowcount == 1

    def lock(self, name: str) -> None:
        """Takes a named lock until the transaction ends. On SQLite, every name is the one write lock."""
        if self.connection.dialect.name == "postgresql":
            self.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))
        elif not self.connection.connection.in_transaction:
            self.connection.exec_driver_sql("BEGIN IMMEDIATE")

    def lock_with_priority(self) -> None:
        """Takes SQLite's write lock ahead of other writers, who back off while this retries. Call first."""
        if self.connection.dialect.name == "postgresql":
            return
        deadline = time.monotonic() + _BUSY_SECONDS
        self.connection.exec_driver_sql("PRAGMA busy_timeout=3")
        try:
            while not self.connection.connection.in_transaction:
                try:
                    self.connection.exec_driver_sql("BEGIN IMMEDIATE")
                except sa.exc.OperationalError as error:
                    if "locked" not in str(error.orig) or time.monotonic() > deadline:
                        raise
        finally:
            self.connection.exec_driver_sql(f"PRAGMA {_BUSY_PRAGMA}")

    def now(self) -> float:
        """The database's time: on PostgreSQL, the only clock that all machines share."""
        if self.connection.dialect.name == "postgresql":
            return float(self.execute(sa.text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())
        return time.time()


@cache
def _insert_unless_present(dialect: str, table: sa.Table) -> sa.Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    return cast(sa.Executable, insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True))


class Ledger:
    def __init__(self, home: Path, url: str = "") -> None:
        """Opens and migrates PostgreSQL at `url` or, without one, a SQLite file in `home`."""
        self.engine = _postgres(url) if url else _sqlite(home)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite ignores the busy timeout while it switches a new file to WAL.
            with FileLock(home / "ledger.lock"), self.transaction() as tx:
                _migrate(tx)
        except (OSError, sa.exc.DatabaseError) as error:
            reason, setting = getattr(error, "orig", error), "ZERO_DATABASE_URL" if url else "ZERO_HOME"
            raise ConfigError(
                f"Cannot open the ledger: {reason}. Check {setting} and its disk space."
            ) from None

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """A transaction takes its locks at its first write, so a write that guards others comes first."""
        with self.engine.begin() as connection:
            transaction = Transaction(connection)
            yield transaction
        for callback in transaction.after_commit:
            callback()

    def ping(self) -> None:
        with self.transaction() as tx:
            tx.execute(sa.text("SELECT version_num FROM alembic_version"))


def _sqlite(home: Path) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(home / "ledger.db"))
    engine = sa.create_engine(url, pool_size=16, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        for pragma in (_BUSY_PRAGMA, "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise ConfigError("ZERO_DATABASE_URL must look like postgresql://user:password@host/database.")
    engine = sa.create_engine(
        parsed.set(drivername="postgresql+psycopg"),
        pool_size=8,
        max_overflow=24,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args=_POSTGRES_OPTIONS,
    )

    @sa.event.listens_for(engine, "before_cursor_execute", named=True)
    def replace_nuls(parameters: object, **_: object) -> None:
        """PostgreSQL's text type cannot hold a NUL."""
        if isinstance(parameters, dict):
            for name, value in parameters.items():
                if isinstance(value, str):
                    parameters[name] = value.replace("\0", "\ufffd")

    return engine


def _migrate(tx: Transaction) -> None:
    if _revision(tx) == REVISION:
        return
    # On SQLite this also makes the migration atomic: its driver would commit each schema change by itself.
    tx.lock("migrations")
    if (found := _revision(tx)) > REVISION:
        raise ConfigError(f"A newer Zerowright wrote this ledger (format {found}). Upgrade to open it.")
    if not found:
        _create(tx)
    elif found < REVISION:
        _upgrade(tx)


def _create(tx: Transaction) -> None:
    """Makes today's tables at once, and records their revision as Alembic would."""
    version = sa.Table(
        "alembic_version",
        sa.MetaData(),
        sa.Column("version_num", sa.String(32)),
        sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
    )
    for metadata in (tables.metadata, version.metadata):
        metadata.create_all(tx.connection, checkfirst=False)
    tx.execute(version.insert(), version_num=REVISION)


def _upgrade(tx: Transaction) -> None:
    # Slow to import, and needed once a release.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", "zerowright.ledger:migrations")
    command.upgrade(config, "head")


def _revision(tx: Transaction) -> str:
    if not sa.inspect(tx.connection).has_table("alembic_version"):
        return ""
    return str(tx.execute(sa.text("SELECT version_num FROM alembic_version")).scalar())
