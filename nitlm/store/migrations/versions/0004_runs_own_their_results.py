"""Each run's own sites, results and report; inbox files by name; and declined hours."""

import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import sqlite

revision = "0004"
down_revision = "0003"

SUMMARY = (
    *("mae_kw", "rmse_kw", "mre_pct", "precision", "recall", "f_score", "coverage_pct"),
    *("width_kw", "pooled_mre_pct", "fit_s", "inference_s", "peak_memory_mib"),
)
DEFAULTS = {
    "seed": 0,
    "train_days": 56,
    "first_day": None,
    "last_day": None,
    "training": "fast",
    "forest.trees": 100,
    "forest.max_depth": None,
    "forest.min_leaf": 3,
    "forest.search": False,
    "network.window_hours": 24,
    "network.hidden": 16,
    "network.steps": 300,
    "network.batch": 8,
    "network.learning_rate": 0.03,
}
TIME = sa.DateTime().with_variant(sqlite.DATETIME(truncate_microseconds=True), "sqlite")


def upgrade() -> None:
    _add_tables()
    query = sa.text("SELECT id, study, status, started_utc, definition, weather FROM run")
    typed = query.columns(started_utc=TIME, definition=sa.JSON, weather=sa.JSON)
    runs = {run.id: run for run in op.get_bind().execute(typed)}
    _name_settings(runs)
    _key_reports_by_link(runs)
    _key_inbox_files_by_name()
    _mark_declined_hours()
    _revise_flags()


def _rows(query: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), values))


def _execute(statement: str, **values: object) -> None:
    op.get_bind().execute(sa.text(statement), values)


def _reference(table: str, target: str, **options: Any) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}.id", name=f"{table}_{target}_id_fk")
    return sa.Column(f"{target}_id", sa.Integer(), key, **options)


def _create_links(table: str, targets: tuple[str, ...], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        *(_reference(table, target, nullable=False) for target in targets),
        *columns,
        sa.PrimaryKeyConstraint(*(f"{target}_id" for target in targets), name=f"{table}_pk"),
    )


def _add_tables() -> None:
    _create_links(
        "run_site",
        ("run", "site"),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("kind", "timezone", "version")),
        sa.Column("details", sa.JSON(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("country", "building", "pattern", "station")),
        sa.Column("area_m2", sa.Double()),
        sa.Column("floor", sa.Integer()),
        sa.Column("sweep_settings", sa.Text()),
        sa.Column("last_utc", sa.DateTime()),
        _reference("run_site", "live_model"),
    )
    op.create_index("run_site_site_id_ix", "run_site", ["site_id"])
    _create_links("run_source", ("run", "site", "source"))
    _create_links(
        "run_result",
        ("run", "result"),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("weeks", sa.Integer()),
        *(sa.Column(name, sa.Double()) for name in SUMMARY),
    )
    op.create_index("run_result_result_id_ix", "run_result", ["result_id"])
    op.create_table(
        "stray_file",
        sa.Column("path", sa.Text(), nullable=False),
        _reference("stray_file", "run", nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("path", name="stray_file_pk"),
    )


def _settings(definition: dict[str, Any]) -> str:
    flat = definition | {
        f"{section}.{key}": value
        for section in ("forest", "network")
        for key, value in definition[section].items()
    }
    changed = [f"{key}={flat[key]}" for key in sorted(DEFAULTS) if flat[key] != DEFAULTS[key]]
    return ", ".join(changed) or "defaults"


def _name_settings(runs: dict[int, Any]) -> None:
    """Give each result its run's settings, and part the rankings that mixed several."""
    column = sa.Column("run_settings", sa.Text(), nullable=False, server_default="defaults")
    op.add_column("result", column)
    failed = {(row.run_id, row.site) for row in _rows("SELECT run_id, site FROM failure")}
    contests, sweeps = defaultdict(list), {}
    for row in _rows(
        """SELECT r.*, s.name AS site FROM result r JOIN site s ON s.id = r.site_id
        WHERE protocol <> 'live' ORDER BY r.id"""
    ):
        contests[row.study, row.site, row.protocol].append(row)
        if "buildings" in runs[row.run_id].definition:
            sweeps[row.site] = sweeps[row.site, row.protocol] = runs[row.run_id]
    for (_, site, protocol), rows in contests.items():
        writers = [runs[run_id] for run_id in sorted({row.run_id for row in rows})]
        whole = [
            run
            for run in writers
            if run.status in ("completed", "failed") and (run.id, site) not in failed
        ]
        # A sweep keeps its study. Otherwise the latest run does.
        keeper = sweeps.get((site, protocol), sweeps.get(site, writers[-1]))
        for part in sorted({row.part for row in rows}):
            own = [row for row in rows if row.part == part]
            _part_ranking(own, writers, whole, _settings(keeper.definition))


def _part_ranking(rows: list[Any], writers: list[Any], whole: list[Any], kept: str) -> None:
    """Move the results that lack the `kept` settings to studies of their own, each with a `lookup`.

    `rows` are all the results that the ranking has had, and `writers` the runs that made them.
    Those runs that are `whole` did all that they were asked to do on this site.
    """
    settings = {run.id: _settings(run.definition) for run in writers}
    groups = defaultdict(list)
    for row in (row for row in rows if row.is_current):
        # A run that asked for a result, and found the same fits stored, left no row of its own.
        users = [
            run.id
            for run in whole
            if row.model in run.definition["models"] and row.inputs in run.definition["inputs"]
        ]
        run_id = writers[-1].id if row.model == "lookup" else max([row.run_id, *users])
        groups[settings[run_id]].append((run_id, row))
    # Those that stay come last, since they may need the place of a `lookup` that moves.
    for own, members in sorted(groups.items(), key=lambda group: group[0] == kept):
        ids = [row.id for _, row in members]
        last_run_id = max(run_id for run_id, _ in members)
        lookups = [row for row in rows if row.model == "lookup" and row.run_id <= last_run_id]
        if lookups and all(row.model != "lookup" for _, row in members):
            ids.append(_copy_lookup(lookups[-1].id, ids))
        study = rows[0].study if own == kept else f"{rows[0].study} ({own})"
        for result_id in ids:
            _execute(
                "UPDATE result SET run_settings = :own, study = :study WHERE id = :id",
                own=own,
                study=study,
                id=result_id,
            )
        if len(groups) > 1 or len(ids) > len(members):
            _rank(ids)


def _hours_scored_by(result_ids: list[int]) -> str:
    return f"""SELECT scored_hours FROM fit JOIN result_fit ON fit_id = id
        WHERE result_id IN ({", ".join(map(str, result_ids))})"""


def _copy_lookup(result_id: int, rivals: list[int]) -> int:
    """Copy a result, with its fits on the hours that its rivals still score, and return the id."""
    columns = "run_id, study, site_id, protocol, model, inputs, part, site_version, sources"
    [copy] = _rows(
        f"""INSERT INTO result ({columns}, is_current)
        SELECT {columns}, false FROM result WHERE id = {result_id} RETURNING id"""
    )
    _execute(
        f"""INSERT INTO result_fit (result_id, fit_id)
        SELECT {copy.id}, id FROM fit JOIN result_fit ON fit_id = id
        WHERE result_id = {result_id} AND scored_hours IN ({_hours_scored_by(rivals)})"""
    )
    return int(copy.id)


def _rank(result_ids: list[int]) -> None:
    """Make these results current, and summarise each on the hours that all of them scored."""
    common = " INTERSECT ".join(_hours_scored_by([each]) for each in result_ids)
    figures = {name: f'avg(u."{name}")' for name in SUMMARY} | {
        "weeks": "count(*)",
        "pooled_mre_pct": "100 * sum(error_kwh) / nullif(sum(actual_kwh), 0)",
        "peak_memory_mib": "max(u.peak_memory_mib)",
    }
    for result_id in result_ids:
        _execute(
            f"""UPDATE result SET is_current = true, ("{'", "'.join(figures)}") = (
                SELECT {", ".join(figures.values())}
                FROM (SELECT * FROM result_fit JOIN score USING (fit_id) JOIN fit ON id = fit_id
                    WHERE result_id = {result_id} AND scored_hours IN ({common})) u
                WHERE u.part = result.part)
            WHERE id = {result_id}"""
        )


def _sites_of(run: Any) -> frozenset[str]:
    if "sites" in run.definition:
        return frozenset(run.definition["sites"])
    return frozenset(
        f"{run.study}/{building['name']}{level}"
        for building in run.definition["buildings"]
        for level in (
            [f"-{floor['level']}F" for floor in building["floors"]]
            if building["meter"] == "cooling"
            else [""]
        )
    )


def _key_reports_by_link(runs: dict[int, Any]) -> None:
    """All runs of a study shared one link. It stays only if they were all of the same sites."""
    if op.get_bind().dialect.name == "sqlite":  # Or else renaming a table checks every view.
        op.execute("PRAGMA legacy_alter_table = ON")
    with op.batch_alter_table("report") as report:
        report.drop_constraint("report_pk", type_="primary")
        report.drop_constraint("report_token_uq", type_="unique")
        report.create_primary_key("report_pk", ["token"])
        report.alter_column("gzipped", existing_type=sa.LargeBinary(), nullable=True)
        report.add_column(_reference("report", "run"))
        report.add_column(sa.Column("sites", sa.JSON(), nullable=False, server_default="{}"))
    first_imports = sa.text(
        """SELECT name, (SELECT min(imported_utc) FROM upload WHERE site_id = site.id) AS first_utc
        FROM site"""
    )
    present = {
        row.name: row.first_utc or datetime.min
        for row in op.get_bind().execute(first_imports.columns(first_utc=TIME))
    }
    starts = defaultdict[str, dict[Any, list[datetime]]](lambda: defaultdict(list))
    for run in runs.values():
        if "sites" in run.definition:
            starts["measured"][_sites_of(run), ""].append(run.started_utc)
        elif "places" in run.definition:
            kind = _sites_of(run), f"{run.definition['seed']} {run.weather}"
            starts[run.study][kind].append(run.started_utc)
    table = sa.table(
        "report", sa.column("study"), sa.column("gzipped"), sa.column("sites", sa.JSON)
    )
    for row in _rows("SELECT study FROM report"):
        values: dict[str, object] = {"gzipped": None}
        if len(starts[row.study]) == 1:
            [((names, _), times)] = starts[row.study].items()
            # A site that was imported after the first run has only the name of that run's site.
            if all(name in present and present[name] <= min(times) for name in names):
                values = {"sites": dict.fromkeys(sorted(names), "")}
        op.get_bind().execute(table.update().filter_by(study=row.study).values(values))


def _key_inbox_files_by_name() -> None:
    """The names of the files already imported are not known, so each gets one that no file has."""
    with op.batch_alter_table("inbox_file") as file:
        file.add_column(sa.Column("name", sa.Text()))
        file.add_column(sa.Column("modified_ns", sa.BigInteger()))
        file.add_column(sa.Column("arrived_s", sa.Double()))
        file.add_column(sa.Column("is_done", sa.Boolean()))
    _execute(
        "UPDATE inbox_file SET name = '/' || sha256, arrived_s = :now, is_done = true",
        now=time.time(),
    )
    with op.batch_alter_table("inbox_file") as file:
        for name in ("name", "arrived_s", "is_done"):
            file.alter_column(name, nullable=False)
        file.drop_constraint("inbox_file_pk", type_="primary")
        file.create_primary_key("inbox_file_pk", ["site_id", "name"])
    if op.get_bind().dialect.name == "sqlite":
        op.execute("PRAGMA legacy_alter_table = OFF")

    op.add_column("upload", sa.Column("arrived_s", sa.Double(), nullable=False, server_default="0"))
    op.add_column("upload", sa.Column("covers", sa.JSON()))
    op.add_column("upload", sa.Column("modified_ns", sa.BigInteger()))
    op.add_column("upload", sa.Column("pieces", sa.JSON()))
    query = sa.text("SELECT id, imported_utc FROM upload").columns(imported_utc=TIME)
    for row in op.get_bind().execute(query).all():
        arrived_s = row.imported_utc.replace(tzinfo=UTC).timestamp() + 1  # It was rounded down.
        _execute("UPDATE upload SET arrived_s = :time WHERE id = :id", time=arrived_s, id=row.id)


def _mark_declined_hours() -> None:
    """`pretrained` marked an hour as unfamiliar only where it declined to split it."""
    column: sa.Column[bool] = sa.Column(
        "is_declined", sa.Boolean(), nullable=False, server_default=sa.false()
    )
    op.add_column("estimate", column)
    op.add_column("fit", sa.Column("note", sa.Text()))
    fits = "SELECT fit_id FROM result_fit JOIN result ON id = result_id WHERE model = 'pretrained'"
    op.execute(f"UPDATE estimate SET is_declined = true WHERE unfamiliar AND fit_id IN ({fits})")
    op.execute(
        "UPDATE fit SET note = 'the meter is unlike any building that the model was trained on' "
        f"WHERE id IN (SELECT fit_id FROM estimate WHERE is_declined AND fit_id IN ({fits}))"
    )


def _revise_flags() -> None:
    """A level shift now counts, unless it is a change of unit. Readings from the future do not."""
    mean = """(SELECT avg(abs(value)) FROM reading JOIN site_source USING (source_id)
        WHERE site_id = flag.site_id AND series = flag.series
        AND time_utc {} BETWEEN flag.first_utc AND flag.last_utc)"""
    inside, outside = mean.format(""), mean.format("NOT")
    op.execute(
        f"""UPDATE flag SET kind = 'unit' WHERE kind = 'level shift' AND series = 'electricity_kw'
        AND ({inside} > 100 * {outside} OR 100 * {inside} < {outside})"""
    )
    tomorrow = datetime.now(UTC).replace(tzinfo=None, microsecond=0) + timedelta(days=1)
    exclusion = sa.text(
        """INSERT INTO flag (site_id, kind, first_utc, last_utc, is_active, reason)
        SELECT id, 'excluded', min(time_utc), max(time_utc), true, 'these dates were in the future'
        FROM site JOIN site_source ON site_id = id JOIN reading USING (source_id)
        WHERE study = 'measured' AND time_utc > :tomorrow GROUP BY id"""
    )
    op.execute(exclusion.bindparams(sa.bindparam("tomorrow", tomorrow, TIME)))
    # Such dates made a load's habit of resting at one value look rare, and so like a stuck meter.
    query = sa.text(
        """SELECT id, site_id, series, first_utc, last_utc FROM flag WHERE kind = 'stuck'
        AND site_id IN (SELECT site_id FROM flag WHERE reason = 'these dates were in the future')"""
    )
    rests = defaultdict(list)
    for flag in op.get_bind().execute(query.columns(first_utc=TIME, last_utc=TIME)).all():
        if flag.last_utc - flag.first_utc < timedelta(hours=96):
            rests[flag.site_id, flag.series].append(flag.id)
    for flag_id in (flag_id for ids in rests.values() if len(ids) > 2 for flag_id in ids):
        _execute("DELETE FROM flag WHERE id = :id", id=flag_id)
