"""Counts the crashes during each run's current step, so that a step which kills its worker is given up."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("runs", sa.Column("unreleased_claims", sa.Integer(), nullable=False, server_default="0"))
