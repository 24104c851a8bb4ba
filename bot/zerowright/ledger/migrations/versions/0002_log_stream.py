"""Moves a log chunk's stream from the end of its address, as in `worker#1 raw`, to a column of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("logs", sa.Column("stream", sa.Text(), nullable=False, server_default="log"))
    # A node's own address ends in a number or a bracket, never in one of these words.
    for stream in ("raw", "events", "prompt"):
        address = f"substr(address, 1, length(address) - length(' {stream}'))"
        op.execute(
            f"UPDATE logs SET stream = '{stream}', address = {address} WHERE address LIKE '% {stream}'"
        )
    op.create_index("logs_by_stream", "logs", ["run", "stream", "seq"])
