"""Training a site's live model."""

import json

import pandas as pd

from nitlm import model_file
from nitlm.backtest import fit_fingerprint
from nitlm.models import BASELINE
from nitlm.pipeline import Work
from nitlm.pipeline.backtest import load_site
from nitlm.pipeline.runs import load_run
from nitlm.protocols import Fold
from nitlm.results.frames import view
from nitlm.splitter import Method, train
from nitlm.store import live_models, sites
from nitlm.store.database import reading, writing
from nitlm.store.rows import stored_time
from nitlm.store.sites import StoredSite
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
    judged = json.loads(verdicts(weekly, model, inputs).to_json(orient="records"))
    model_id, is_new = store_model(run_id, stored, method, fold, judged)
    with writing() as connection:
        live_models.make_live(connection, stored.id, model_id)
    return Work(done=int(is_new), cached=int(not is_new))


def store_model(
    run_id: int,
    site: StoredSite,
    method: Method,
    fold: Fold,
    judged: object,
    note: str | None = None,
) -> tuple[int, bool]:
    """Train and store a model, unless the site has it. Return its id, and whether it is new."""
    fingerprint = fit_fingerprint(method, fold)
    with reading() as connection:
        if model_id := live_models.find(connection, site.id, fingerprint):
            return model_id, False
    content = model_file.dumps(train(method, [fold])[0])
    trained = fold.hours.index[fold.train]
    with writing() as connection:
        sites.get(connection, site.name, lock=True)
        return live_models.find(connection, site.id, fingerprint) or live_models.add(
            connection,
            site_id=site.id,
            run_id=run_id,
            fingerprint=fingerprint,
            model=method.model,
            inputs=method.inputs,
            train_first_utc=stored_time(trained[0]),
            train_last_utc=stored_time(trained[-1]),
            note=note,
            verdicts=judged,
            content=content,
        ), True
