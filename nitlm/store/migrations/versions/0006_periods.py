"""Periods: a part's energy between two times."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "period",
        sa.Column(
            "site_id",
            sa.Integer(),
            sa.ForeignKey("site.id", name="period_site_id_fk"),
            nullable=False,
        ),
        sa.Column("part", sa.Text(), nullable=False),
        *(sa.Column(name, sa.DateTime(), nullable=False) for name in ("start_utc", "end_utc")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("kwh", "arrived_s")),
        sa.PrimaryKeyConstraint("site_id", "part", "start_utc", "end_utc", name="period_pk"),
    )
