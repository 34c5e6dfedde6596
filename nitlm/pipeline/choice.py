"""Which model a site should have, given the labels that it has."""

from typing import Literal

import pandas as pd

from nitlm.features import INPUT_SETS
from nitlm.models import BASELINE, PRETRAINED_INPUTS
from nitlm.protocols import labelled_days
from nitlm.results.frames import view
from nitlm.site import Site
from nitlm.store.sites import StoredSite
from nitlm.study.experiment import (
    FEWEST_DAYS,
    FEWEST_HOURS,
    FEWEST_TO_TUNE,
    Experiment,
    SiteExperiment,
)
from nitlm.verdicts import best_method, verdicts

Labels = Literal["none", "few", "fresh", "stopped"]

STOPPED_AFTER = pd.Timedelta(days=10)
DAYS_TO_RANK = FEWEST_DAYS + 7
# A frozen backtest shorter than a season cannot show how a model bears a change of season.
FROZEN_DAYS = 91


def _days(site: Site) -> int:
    return len(labelled_days(site.hours, site.parts)) if site.labelled_hours >= FEWEST_HOURS else 0


def state_of_labels(site: Site) -> Labels:
    if (days := _days(site)) < FEWEST_TO_TUNE:
        return "none"
    if site.hours.index[-1] - site.hours.dropna(subset=list(site.parts)).index[-1] > STOPPED_AFTER:
        return "stopped"
    return "fresh" if days >= DAYS_TO_RANK else "few"


def _unranked(experiment: Experiment, site: Site) -> str | None:
    """The model for a site with too few labels to rank any by, if the run allows it."""
    model = "finetuned" if _days(site) >= FEWEST_TO_TUNE else "pretrained"
    if experiment.models == ("pretrained",):
        model = "pretrained"
    return model if _days(site) < DAYS_TO_RANK and model in experiment.models else None


def deciding_protocols(experiment: Experiment, site: Site) -> list[str]:
    """The backtests that the choice rests on."""
    if _unranked(experiment, site):
        return []
    telling = (
        state_of_labels(site) == "stopped" and _days(site) >= experiment.train_days + FROZEN_DAYS
    )
    return ["frozen" if telling else "rolling"]


def scores(
    experiment: Experiment, stored: StoredSite, protocol: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The site's weekly scores, and those of them that the run may choose from."""
    weekly = view("weekly_scores", study=stored.study, site=stored.name, protocol=protocol)
    any_inputs = experiment.inputs == SiteExperiment.model_fields["inputs"].default
    allowed = [
        model in experiment.models
        and (any_inputs or model == BASELINE or inputs in experiment.inputs_of(model))
        for model, inputs in zip(weekly["model"], weekly["inputs"], strict=True)
    ]
    return weekly, weekly.loc[allowed]


def _takes_finetuned(experiment: Experiment, site: Site, protocol: str) -> bool:
    """Where a site's own labels cannot tell, this is the model that holds up best when frozen."""
    stopped = state_of_labels(site) == "stopped"
    return stopped and protocol != "frozen" and "finetuned" in experiment.models


def is_ranked(experiment: Experiment, stored: StoredSite, site: Site, protocol: str) -> bool:
    """Whether a backtest has compared any model that could be chosen with `lookup`."""
    weekly, allowed = scores(experiment, stored, protocol)
    wanted = set(experiment.models) - {BASELINE} or {BASELINE}
    if _takes_finetuned(experiment, site, protocol):
        wanted = {"finetuned"}
    return BASELINE in set(weekly["model"]) and bool(wanted & set(allowed["model"]))


def choose(experiment: Experiment, stored: StoredSite, site: Site) -> tuple[str, str, pd.DataFrame]:
    """The model, its input set, and the verdicts on it, of which an unranked one has none."""
    if model := _unranked(experiment, site):
        offered = sorted(experiment.inputs_of(model), key=PRETRAINED_INPUTS.index)
        has_weather = not site.hours.filter(INPUT_SETS["weather"].if_present).empty
        return model, offered[-1 if has_weather or model == "pretrained" else 0], pd.DataFrame()
    [protocol] = deciding_protocols(experiment, site)
    weekly, allowed = scores(experiment, stored, protocol)
    if _takes_finetuned(experiment, site, protocol):
        allowed = allowed[allowed["model"] == "finetuned"]
    best = best_method(allowed)
    return *best, verdicts(weekly, *best)
