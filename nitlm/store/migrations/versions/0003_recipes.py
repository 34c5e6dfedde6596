"""What a result or a report was made from, so that a rerun can tell at once that it stands."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("result", "report"):
        op.add_column(table, sa.Column("recipe", sa.Text()))
