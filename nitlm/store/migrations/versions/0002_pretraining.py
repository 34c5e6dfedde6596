"""Scores of intervals, what pretraining makes, and why a live model was chosen."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("score", "result"):
        for name in ("coverage_pct", "width_kw"):
            op.add_column(table, sa.Column(name, sa.Double()))
    op.add_column("site", sa.Column("chosen_with", sa.Text()))
    op.execute("UPDATE site SET chosen_with = 'fresh' WHERE id IN (SELECT site_id FROM live_model)")
    op.create_table(
        "product",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="product_run_id_fk"),
        sa.PrimaryKeyConstraint("id", name="product_pk"),
        sa.UniqueConstraint("fingerprint", name="product_fingerprint_uq"),
    )
