"""Training a site's live model."""

import json

import pandas as pd

from nitlm import model_file
from nitlm.backtest import fit_fingerprint
from nitlm.models import BASELINE
from nitlm.pipeline import Work
from nitlm.pipeline.backtest import load_site
from nitlm.pipeline.runs import load_run
from nitlm.results.frames import view
from nitlm.splitter import train
from nitlm.store import live_models, sites
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_time
from nitlm.study.experiment import SiteExperiment
from nitlm.verdicts import best_method, verdicts


def _scores(run_id: int, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The site's rolling scores, and those of them that the run may choose from."""
    experiment = load_run(run_id)
    weekly = view("weekly_scores", site=name, protocol="rolling")
    any_inputs = experiment.inputs == SiteExperiment.model_fields["inputs"].default
    allowed = weekly["model"].isin(experiment.models) & (
        weekly["inputs"].isin(experiment.inputs) | (weekly["model"] == BASELINE) | any_inputs
    )
    return weekly, weekly[allowed]


def is_ranked(run_id: int, name: str) -> bool:
    """Whether a backtest has compared any model that the run allows with `lookup`."""
    weekly, allowed = _scores(run_id, name)
    wanted = set(load_run(run_id).models) - {BASELINE} or {BASELINE}
    return BASELINE in set(weekly["model"]) and bool(wanted & set(allowed["model"]))


def retrain_site(run_id: int, name: str) -> Work:
    """Train the best model on the latest labelled days, and make it the live one."""
    weekly, allowed = _scores(run_id, name)
    model, inputs = best_method(allowed)
    stored, site = load_site(name)
    site.check_labels()
    method, fold = load_run(run_id).live(site, model, inputs)
    fingerprint = fit_fingerprint(method, fold)
    with reading() as connection:
        exists = live_models.find(connection, stored.id, fingerprint) is not None
    content = b"" if exists else model_file.dumps(train(method, [fold])[0])

    trained = fold.hours.index[fold.train]
    with writing() as connection:
        sites.get(connection, name, lock=True)
        model_id = live_models.find(connection, stored.id, fingerprint) or live_models.add(
            connection,
            site_id=stored.id,
            run_id=run_id,
            fingerprint=fingerprint,
            model=model,
            inputs=inputs,
            train_first_utc=stored_time(trained[0]),
            train_last_utc=stored_time(trained[-1]),
            verdicts=json.loads(verdicts(weekly, model, inputs).to_json(orient="records")),
            content=content,
        )
        live_models.make_live(connection, stored.id, model_id)
    return Work(done=int(not exists), cached=int(exists))
