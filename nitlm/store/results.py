"""Fits, stored once by fingerprint, and results: the fits that currently answer for a key."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

import pandas as pd
from sqlalchemy import ColumnElement, Connection, and_, func, select

from nitlm.backtest import Fit
from nitlm.models import PRETRAINED_MODELS
from nitlm.protocols import HISTORY
from nitlm.store import tables
from nitlm.store.rows import claim, read_frame, stored_time, write_frame

fit, link, result, score = (
    table.c for table in (tables.fit, tables.result_fit, tables.result, tables.score)
)

# What was served. It is a record, which the next weekly run brings up to date, and never withdrawn.
LIVE = "live"


@dataclass(frozen=True)
class Key:
    study: str
    site_id: int
    protocol: str
    model: str
    inputs: str
    part: str


def store_fits(
    connection: Connection, run_id: int, fits: Mapping[str, Fit], peak_memory_mib: float = 0
) -> dict[str, int]:
    """Store each fit under its fingerprint, unless another worker has. Return their ids."""
    ids, rows = {}, defaultdict(list)
    # In one order, so that two workers with the same fits cannot deadlock.
    for fingerprint, outcome in sorted(fits.items()):
        hours = outcome.fold.hours.index
        trained = hours[outcome.fold.train] if outcome.fold.train.any() else hours[:1]
        ids[fingerprint], new = claim(
            connection,
            tables.fit,
            fingerprint=fingerprint,
            run_id=run_id,
            scored_hours=outcome.fold.scored_hours,
            train_first_utc=stored_time(hours[0]),
            train_last_utc=stored_time(trained[-1]),
            last_utc=stored_time(hours[-1]),
            settings=outcome.settings,
            device=outcome.device,
            fit_s=outcome.fit_s,
            inference_s=outcome.inference_s,
            peak_memory_mib=peak_memory_mib,
        )
        made = {
            tables.estimate: outcome.estimates,
            tables.score: outcome.scores,
            tables.raw_score: outcome.raw_scores,
        }
        for table, frame in made.items():
            if new and frame is not None and len(frame):
                rows[table].append((ids[fingerprint], frame))
    for table, frames in rows.items():
        write_frame(connection, table, pd.concat(dict(frames), names=["fit_id"]).reset_index(0))
    return ids


def publish(
    connection: Connection, key: Key, run_id: int, fit_ids: Collection[int], **provenance: object
) -> None:
    """Make these fits the current result of a key, whose site the caller has locked."""
    same_key = _matching(key, *tables.KEY)
    current = select(link.fit_id).join(tables.result).where(same_key)
    if set(connection.scalars(current)) == set(fit_ids):
        connection.execute(
            tables.result.update().where(same_key), {"recipe": provenance.get("recipe")}
        )
        return
    connection.execute(tables.result.update().where(same_key).values(is_current=False))
    statement = tables.result.insert().values(
        run_id=run_id, is_current=True, **provenance, **asdict(key)
    )
    result_id = connection.execute(statement.returning(result.id)).scalar_one()
    links = [{"result_id": result_id, "fit_id": fit_id} for fit_id in fit_ids]
    connection.execute(tables.result_fit.insert(), links)
    _rank(connection, key)


def fits_by_recipe(connection: Connection, site_id: int, recipe: str) -> int:
    """How many fits answer for this recipe, if the results of all its parts are still current."""
    query = (
        select(result.recipe, func.count().label("fits"))
        .join(tables.result_fit)
        .where(result.is_current, result.site_id == site_id, result.recipe.startswith(recipe))
        .group_by(result.id, result.recipe)
    )
    rows = connection.execute(query).all()
    return int(rows[0].fits) if rows and rows[0].recipe == f"{recipe} {len(rows)}" else 0


def withdraw(connection: Connection, site_id: int, changed: pd.DatetimeIndex) -> int:
    """Take out of a site's results the fits that read any changed hour, and count their weeks."""
    fits = tables.result.join(tables.result_fit).join(tables.fit)
    spans = fit.train_first_utc, fit.train_last_utc, fit.last_utc
    query = select(tables.result, link.fit_id, fit.scored_hours, *spans)
    rows = read_frame(
        connection,
        query.select_from(fits).where(
            result.is_current, result.site_id == site_id, result.protocol != LIVE
        ),
    )
    # A pretrained model would also have read earlier hours, had there been any.
    starts, reach = rows["train_first_utc"], rows["train_last_utc"] - HISTORY
    starts = starts.mask(rows["model"].isin(PRETRAINED_MODELS) & (reach < starts), reach)
    rows["stale"] = changed.searchsorted(starts) < changed.searchsorted(rows["last_utc"], "right")
    retire(connection, result.id.in_(rows["id"][rows["stale"]].unique().tolist()))
    for _, own in rows.groupby("id"):
        if own["stale"].any() and not own["stale"].all():
            first = own.to_dict("records")[0]
            key = Key(*(first[name] for name in tables.KEY))
            kept = own["fit_id"][~own["stale"]].tolist()
            publish(
                connection,
                key,
                first["run_id"],
                kept,
                sources=first["sources"],
                site_version=first["site_version"],
            )
    return int(rows["scored_hours"][rows["stale"]].nunique())


def parts_of(connection: Connection, fit_ids: Collection[int]) -> list[str]:
    row = tables.estimate.c
    return list(connection.scalars(select(row.part).where(row.fit_id.in_(fit_ids)).distinct()))


def retire(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(tables.result.update().where(which).values(is_current=False))


def retire_other_parts(connection: Connection, key: Key, kept: Collection[str]) -> None:
    same = _matching(key, "study", "site_id", "protocol", "model", "inputs")
    retire(connection, same & result.part.not_in(kept))


def _matching(key: Key, *names: str) -> ColumnElement[bool]:
    return and_(result.is_current, *(result[name] == getattr(key, name) for name in names))


def _rank(connection: Connection, key: Key) -> None:
    """Summarise a key and its rivals on the hours that all of them scored.

    An older rival with no hours in common cannot be ranked, and is retired.
    """
    rivals = _matching(key, "study", "site_id", "protocol", "part")
    fits = tables.result.join(tables.result_fit).join(tables.fit)
    scored = defaultdict(set)
    for row in connection.execute(
        select(result.id, fit.scored_hours).select_from(fits).where(rivals)
    ):
        scored[row.id].add(row.scored_hours)
    common = scored[max(scored)]
    if key.protocol == LIVE:  # Live models follow one another, so each keeps its own weeks.
        common, scored = set().union(*scored.values()), defaultdict(set)
    for result_id in sorted(scored, reverse=True):
        if common & scored[result_id]:
            common = common & scored[result_id]
        else:
            retire(connection, result.id == result_id)

    summaries = (
        select(
            result.id,
            func.count().label("weeks"),
            *(
                func.avg(score[name]).label(name)
                for name in tables.METRICS + tables.INTERVAL_METRICS
            ),
            (100 * func.sum(score.error_kwh) / func.nullif(func.sum(score.actual_kwh), 0.0)).label(
                "pooled_mre_pct"
            ),
            func.avg(fit.fit_s).label("fit_s"),
            func.avg(fit.inference_s).label("inference_s"),
            func.max(fit.peak_memory_mib).label("peak_memory_mib"),
        )
        .select_from(fits.join(tables.score))
        .where(rivals, score.part == key.part, fit.scored_hours.in_(common))
        .group_by(result.id)
    )
    for summary in connection.execute(summaries).mappings().all():
        values = {name: value for name, value in summary.items() if name != "id"}
        connection.execute(tables.result.update().where(result.id == summary["id"]), values)
