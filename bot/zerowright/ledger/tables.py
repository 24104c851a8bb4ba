"""The schema. A change here needs a migration in `migrations/versions`."""

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite auto-increments only an INTEGER primary key.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("guid", sa.Text, nullable=False, unique=True),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("created", sa.Double, nullable=False),
    sa.Index("deliveries_by_lane", "lane", "state", "seq"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("due", sa.Double, nullable=False, index=True),
)

triggers = sa.Table(
    "triggers",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("created", sa.Double, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("pull_lane", sa.Text, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("epoch", sa.Integer, nullable=False),
    sa.Column("order", sa.Text, nullable=False),
    sa.Column("pins", sa.Text),
    sa.Column("account", sa.Text, nullable=False),
    sa.Column("verified", sa.Boolean, nullable=False),
    sa.Column("stopping", sa.Text),
    sa.Column("fate", sa.Text),
    sa.Column("notice", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
    sa.Column("readiness", sa.Text),
    sa.Column("needs_person", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("unreleased_claims", sa.Integer, nullable=False, server_default="0"),
    sa.Index("runs_by_repository", "repository", "seq"),
    sa.Index("runs_by_lane", "lane", "seq"),
    sa.Index("runs_by_state", "state", "account"),
)

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("step", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.UniqueConstraint("run", "address", name="one_step_an_address"),
)

bundles = sa.Table(
    "bundles",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), nullable=False, index=True),
    sa.Column("commit", sa.Text, nullable=False),
    sa.Column("bundle", sa.LargeBinary, nullable=False),
)

logs = sa.Table(
    "logs",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("stream", sa.Text, nullable=False, server_default="log"),
    sa.Index("logs_by_stream", "run", "stream", "seq"),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), index=True),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("sink", sa.Text),
    sa.Column("effect", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("result", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("created", sa.Double, nullable=False),
    sa.Index("outbox_by_lane", "lane", "state", "seq"),
)

charges = sa.Table(
    "charges",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), nullable=False, index=True),
    sa.Column("account", sa.Text, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("dollars", sa.Double, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("unpriced_tokens", sa.BigInteger, nullable=False, server_default="0"),
    sa.Index("charges_by_account", "account", "created"),
)

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("lane", sa.Text, primary_key=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("commit", sa.Text, nullable=False, index=True),
    sa.Column("watch", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("due", sa.Double, nullable=False),
)

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("installation", sa.BigInteger, nullable=False, index=True),
    sa.Column("timetable", sa.Text, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beat", sa.Double, nullable=False),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False),
)

# When each installation wrote to GitHub: see `rate_limits`.
paces = sa.Table(
    "paces",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("installation", sa.BigInteger, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Index("paces_by_installation", "installation", "at"),
)

# Behind `RepoCache`.
memos = sa.Table(
    "memos",
    metadata,
    sa.Column("repository", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
)
