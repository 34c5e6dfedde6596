"""Training a successor to a site's live model, and promoting it unless it is worse."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nitlm import model_file
from nitlm.models import MODELS
from nitlm.pipeline.retrain import store_model
from nitlm.site import Site
from nitlm.store import live_models, sites
from nitlm.store.database import reading, writing
from nitlm.store.sites import StoredSite
from nitlm.study.experiment import FEWEST_DAYS, FEWEST_TO_TUNE, Experiment
from nitlm.training import train

HELD_BACK_DAYS = 3
# Two fits of one model differ by about this much on a few days, for no reason.
TOLERANCE = 1.1


def challenge(
    run_id: int, experiment: Experiment, stored: StoredSite, site: Site, before: pd.Timestamp | None
) -> None:
    """If there are new labels before that time, train on the latest of them.

    The latest few days, which the live model never saw, are first held back from a trial fit.
    """
    with reading() as connection:
        live = live_models.live(connection, stored.id)
        tried_until = live_models.listed(connection, [stored.name])["train_last_utc"].max()
    if before is not None:
        site = replace(site, readings=site.readings[site.readings.index < before])
    if not site.is_metered:
        return
    labelled = site.hours.dropna(subset=list(site.parts))
    new = labelled[labelled.index > tried_until]
    entry = MODELS[live["model"]]
    too_few = labelled["day"].nunique() < (FEWEST_TO_TUNE if entry.pretrained else FEWEST_DAYS)
    if not site.parts or new.empty or too_few or not entry.learns:
        return
    method, fold = experiment.live(site, live["model"], live["inputs"])

    note, incumbent = None, model_file.loads(live["content"])
    held = fold.train & (fold.hours.index > live["train_last_utc"])
    held &= fold.hours["day"].isin(fold.hours["day"][held].unique()[-HELD_BACK_DAYS:]).to_numpy()
    if incumbent.parts == list(method.parts) and (fold.train & ~held).any():
        without_them = replace(fold, train=fold.train & ~held, test=held)
        trial = train(replace(method, intervals=False), [without_them])[0]
        actual_kw = fold.hours[list(method.parts)].to_numpy()[held]
        ours, theirs = (
            np.abs(each.split(fold.hours, held) - actual_kw).mean() for each in (trial, incumbent)
        )
        if ours > TOLERANCE * theirs:
            note = f"worse on held-back days: {ours:.3g} kW off, against {theirs:.3g}"

    model_id, _ = store_model(run_id, stored, method, fold, live["verdicts"], note)
    with writing() as connection:
        sites.get(connection, stored.name, lock=True)
        # Another run, or a user's rollback, may have come in between.
        if note is None and live_models.live(connection, stored.id)["id"] == live["id"]:
            live_models.make_live(connection, stored.id, model_id)
