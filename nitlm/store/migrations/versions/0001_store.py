"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "identity",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="identity_pk"),
    )
    op.create_table(
        "input_file",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="input_file_pk"),
    )
    op.create_table(
        "report",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("gzipped", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("study", name="report_pk"),
        sa.UniqueConstraint("token", name="report_token_uq"),
    )
    op.create_table(
        "run",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started_utc", sa.DateTime(), nullable=False),
        sa.Column("heartbeat_utc", sa.DateTime(), nullable=False),
        sa.Column("finished_utc", sa.DateTime()),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("weather", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="run_pk"),
    )
    op.create_table(
        "site",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("country", sa.Text()),
        sa.Column("area_m2", sa.Double()),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("layouts", sa.JSON()),
        sa.Column("building", sa.Text()),
        sa.Column("floor", sa.Integer()),
        sa.Column("pattern", sa.Text()),
        sa.Column("station", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="site_pk"),
        sa.UniqueConstraint("name", name="site_name_uq"),
    )
    op.create_table(
        "alert",
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="alert_run_id_fk"),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="alert_site_id_fk"),
        sa.PrimaryKeyConstraint("site_id", "kind", name="alert_pk"),
    )
    op.create_table(
        "failure",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="failure_run_id_fk"),
        sa.PrimaryKeyConstraint("id", name="failure_pk"),
    )
    op.create_index("failure_run_id_ix", "failure", ["run_id"], unique=False)
    op.create_table(
        "fit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("scored_hours", sa.Text(), nullable=False),
        sa.Column("train_first_utc", sa.DateTime(), nullable=False),
        sa.Column("train_last_utc", sa.DateTime(), nullable=False),
        sa.Column("last_utc", sa.DateTime(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("fit_s", sa.Double()),
        sa.Column("inference_s", sa.Double()),
        sa.Column("peak_memory_mib", sa.Double()),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="fit_run_id_fk"),
        sa.PrimaryKeyConstraint("id", name="fit_pk"),
        sa.UniqueConstraint("fingerprint", name="fit_fingerprint_uq"),
    )
    op.create_table(
        "flag",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("series", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("first_utc", sa.DateTime(), nullable=False),
        sa.Column("last_utc", sa.DateTime(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="flag_site_id_fk"),
        sa.PrimaryKeyConstraint("id", name="flag_pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("flag_site_id_ix", "flag", ["site_id"], unique=False)
    op.create_table(
        "inbox_file",
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="inbox_file_site_id_fk"),
        sa.PrimaryKeyConstraint("site_id", "sha256", name="inbox_file_pk"),
    )
    op.create_table(
        "live_model",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("is_live", sa.Boolean(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("train_first_utc", sa.DateTime(), nullable=False),
        sa.Column("train_last_utc", sa.DateTime(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("verdicts", sa.JSON(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="live_model_run_id_fk"),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="live_model_site_id_fk"),
        sa.PrimaryKeyConstraint("id", name="live_model_pk"),
    )
    op.create_index("live_model_site_id_ix", "live_model", ["site_id"], unique=False)
    op.create_table(
        "progress",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("chunk", sa.Text(), nullable=False),
        sa.Column("heartbeat_utc", sa.DateTime(), nullable=False),
        sa.Column("stages", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="progress_run_id_fk"),
        sa.PrimaryKeyConstraint("run_id", "chunk", name="progress_pk"),
    )
    op.create_table(
        "result",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("protocol", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        sa.Column("site_version", sa.Text(), nullable=False),
        sa.Column("sources", sa.JSON(), nullable=False),
        sa.Column("weeks", sa.Integer()),
        sa.Column("mae_kw", sa.Double()),
        sa.Column("rmse_kw", sa.Double()),
        sa.Column("mre_pct", sa.Double()),
        sa.Column("precision", sa.Double()),
        sa.Column("recall", sa.Double()),
        sa.Column("f_score", sa.Double()),
        sa.Column("pooled_mre_pct", sa.Double()),
        sa.Column("fit_s", sa.Double()),
        sa.Column("inference_s", sa.Double()),
        sa.Column("peak_memory_mib", sa.Double()),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="result_run_id_fk"),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="result_site_id_fk"),
        sa.PrimaryKeyConstraint("id", name="result_pk"),
    )
    op.create_index(
        "result_current_uq",
        "result",
        ["study", "site_id", "protocol", "model", "inputs", "part"],
        unique=True,
        sqlite_where=sa.text("is_current"),
        postgresql_where=sa.text("is_current"),
    )
    op.create_index("result_site_id_ix", "result", ["site_id"], unique=False)
    op.create_table(
        "run_file",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("simulation", sa.Text(), nullable=False),
        sa.Column("year", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="run_file_run_id_fk"),
        sa.ForeignKeyConstraint(["sha256"], ["input_file.sha256"], name="run_file_sha256_fk"),
        sa.PrimaryKeyConstraint("run_id", "simulation", "year", "name", name="run_file_pk"),
    )
    op.create_table(
        "site_month",
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("month", sa.Date(), nullable=False),
        sa.Column("first_utc", sa.DateTime(), nullable=False),
        sa.Column("end_utc", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="site_month_site_id_fk"),
        sa.PrimaryKeyConstraint("site_id", "month", name="site_month_pk"),
    )
    op.create_table(
        "source",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name="source_run_id_fk"),
        sa.PrimaryKeyConstraint("id", name="source_pk"),
        sa.UniqueConstraint("fingerprint", name="source_fingerprint_uq"),
    )
    op.create_table(
        "upload",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("imported_utc", sa.DateTime(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("added", sa.Integer(), nullable=False),
        sa.Column("replaced", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="upload_site_id_fk"),
        sa.PrimaryKeyConstraint("id", name="upload_pk"),
    )
    op.create_index("upload_site_id_ix", "upload", ["site_id"], unique=False)
    op.create_table(
        "estimate",
        sa.Column("fit_id", sa.Integer(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("time_utc", sa.DateTime(), nullable=False),
        sa.Column("estimate_kw", sa.Double(), nullable=False),
        sa.Column("low_kw", sa.Double()),
        sa.Column("high_kw", sa.Double()),
        sa.Column("actual_kw", sa.Double()),
        sa.Column("unfamiliar", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name="estimate_fit_id_fk"),
        sa.PrimaryKeyConstraint("fit_id", "part", "time_utc", name="estimate_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "raw_score",
        sa.Column("fit_id", sa.Integer(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("hours", sa.Integer(), nullable=False),
        sa.Column("error_kwh", sa.Double()),
        sa.Column("actual_kwh", sa.Double()),
        sa.Column("mae_kw", sa.Double()),
        sa.Column("rmse_kw", sa.Double()),
        sa.Column("mre_pct", sa.Double()),
        sa.Column("precision", sa.Double()),
        sa.Column("recall", sa.Double()),
        sa.Column("f_score", sa.Double()),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name="raw_score_fit_id_fk"),
        sa.PrimaryKeyConstraint("fit_id", "part", "split", name="raw_score_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "reading",
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("series", sa.Text(), nullable=False),
        sa.Column("time_utc", sa.DateTime(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["source_id"], ["source.id"], name="reading_source_id_fk"),
        sa.PrimaryKeyConstraint("source_id", "series", "time_utc", name="reading_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "result_fit",
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("fit_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name="result_fit_fit_id_fk"),
        sa.ForeignKeyConstraint(["result_id"], ["result.id"], name="result_fit_result_id_fk"),
        sa.PrimaryKeyConstraint("result_id", "fit_id", name="result_fit_pk"),
    )
    op.create_table(
        "score",
        sa.Column("fit_id", sa.Integer(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("week_start", sa.Date(), nullable=False),
        sa.Column("unfamiliar_hours", sa.Integer(), nullable=False),
        sa.Column("hours", sa.Integer(), nullable=False),
        sa.Column("error_kwh", sa.Double()),
        sa.Column("actual_kwh", sa.Double()),
        sa.Column("mae_kw", sa.Double()),
        sa.Column("rmse_kw", sa.Double()),
        sa.Column("mre_pct", sa.Double()),
        sa.Column("precision", sa.Double()),
        sa.Column("recall", sa.Double()),
        sa.Column("f_score", sa.Double()),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name="score_fit_id_fk"),
        sa.PrimaryKeyConstraint("fit_id", "part", "week_start", name="score_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "served_week",
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("week_start", sa.Date(), nullable=False),
        sa.Column("live_model_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["live_model_id"], ["live_model.id"], name="served_week_live_model_id_fk"
        ),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="served_week_site_id_fk"),
        sa.PrimaryKeyConstraint("site_id", "week_start", name="served_week_pk"),
    )
    op.create_table(
        "site_source",
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["site.id"], name="site_source_site_id_fk"),
        sa.ForeignKeyConstraint(["source_id"], ["source.id"], name="site_source_source_id_fk"),
        sa.PrimaryKeyConstraint("site_id", "source_id", name="site_source_pk"),
    )
