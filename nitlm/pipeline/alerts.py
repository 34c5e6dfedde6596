"""What someone should look at after a weekly run."""

import pandas as pd

from nitlm.pipeline.choice import STOPPED_AFTER, state_of_labels
from nitlm.results.frames import view
from nitlm.site import Site
from nitlm.store import live_models, sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.sites import StoredSite

DRIFT_FACTOR, DRIFT_POINTS = 1.5, 5
MOST_UNFAMILIAR = 0.5


def raise_alerts(run_id: int, stored: StoredSite, site: Site) -> None:
    """Replace the site's alerts with those that hold now."""
    alerts = _stopped(site) | _about_models(stored)
    with writing() as connection:
        sites.get(connection, stored.name, lock=True)
        connection.execute(tables.alert.delete().filter_by(site_id=stored.id))
        for kind, message in alerts.items():
            row = {"site_id": stored.id, "run_id": run_id, "kind": kind, "message": message}
            connection.execute(tables.alert.insert(), row)


def _stopped(site: Site) -> dict[str, str]:
    if not site.is_metered:
        return {"data stopped": "the site has no readings of its meter"}
    alerts, last = {}, site.hours.index[-1]
    if pd.Timestamp.now("UTC") - last > STOPPED_AFTER:
        alerts["data stopped"] = (
            f"the meter's last reading is of {site.hours['day'].iloc[-1]:%Y-%m-%d}"
        )
    if state_of_labels(site) == "stopped":
        labelled = site.hours.dropna(subset=list(site.parts))
        alerts["labels stopped"] = (
            f"the model is frozen: labels end on {labelled['day'].iloc[-1]:%Y-%m-%d}"
        )
    return alerts


def _about_models(stored: StoredSite) -> dict[str, str]:
    with reading() as connection:
        models = live_models.listed(connection, [stored.name])
    if not models["is_live"].any():
        return {"no model": "it needs readings of its meter, and labels that agree with them"}
    live, alerts, signs = models[models["is_live"]].iloc[0], {}, []
    if pd.notna(note := models["note"].iloc[-1]) and not models["is_live"].iloc[-1]:
        alerts["not promoted"] = f"model {models['id'].iloc[-1]} was {note}"

    key = {"site": stored.name, "protocol": "live", "model": live["model"]}
    scores = view("weekly_scores", **key)
    latest = scores[scores["week_start"] == scores["week_start"].max()].set_index("part")["mre_pct"]
    for verdict in live["verdicts"]:
        usual, now = verdict["pooled_mre_pct"], latest.get(verdict["part"])
        if (
            usual is not None
            and now is not None
            and now > max(DRIFT_FACTOR * usual, usual + DRIFT_POINTS)
        ):
            signs.append(
                f"{verdict['part']} was {now:.0f}% off, against {usual:.0f}% in its backtest"
            )
    hours = view("estimates", ["time_utc", "unfamiliar"], **key)
    week = (
        hours["unfamiliar"][hours["time_utc"] > hours["time_utc"].max() - pd.Timedelta(days=7)]
        if len(hours)
        else hours["unfamiliar"]
    )
    if len(week) and week.mean() > MOST_UNFAMILIAR:
        signs.append(f"{week.mean():.0%} of the hours were unlike those trained on")
    return alerts | ({"drift": f"in the latest week, {'; '.join(signs)}"} if signs else {})
