"""The calendar that each country's results were made with, so that a change to it is noticed."""

import warnings

import holidays
import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    calendar = op.create_table(
        "calendar",
        sa.Column("country", sa.Text(), nullable=False),
        sa.Column("holidays_version", sa.Text(), nullable=False),
        sa.Column("days", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("country", name="calendar_pk"),
    )
    op.add_column("site", sa.Column("calendar_note", sa.Text()))
    op.add_column("live_model", sa.Column("unfit", sa.Text()))

    # Until now, every country had its public holidays, Saturday and Sunday off. Version 0 is older
    # than any package, so these calendars are renewed as soon as the store opens.
    connection = op.get_bind()
    used = set(connection.scalars(sa.text("SELECT country FROM site")))
    for country in used & set(holidays.list_supported_countries()):
        with warnings.catch_warnings(action="ignore"):  # Some lists do not cover all these years.
            listed = holidays.country_holidays(country, years=range(1990, 2051))
        days = {"holidays": sorted(map(str, listed)), "workdays": [], "weekends": {}}
        row = {"country": country, "holidays_version": "0", "days": days}
        connection.execute(calendar.insert(), row)
