"""`nitlm backtest` and `nitlm retrain`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nitlm.errors import InputError
from nitlm_cli import options as o

if TYPE_CHECKING:
    from nitlm.study.experiment import SiteExperiment

_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d"], "metavar": "DATE"}


def backtest(
    site: Annotated[list[str], Option(help="The site; repeatable.")],
    model: o.Models = None,
    inputs: o.Inputs = None,
    protocol: o.Protocols = None,
    first: Annotated[
        datetime | None,
        Option("--from", help="The first day scored, or of a frozen campaign.", **_DAY),
    ] = None,
    last: Annotated[datetime | None, Option("--to", help="The last day scored.", **_DAY)] = None,
    train_days: o.TrainDays = None,
    seed: o.Seed = None,
) -> None:
    """Rank the models on a site, and say how far each part can be trusted.

    A week is scored once 14 labelled days come before it.
    """
    from nitlm_cli.leaderboard import print_leaderboard

    experiment = _experiment(
        site,
        models=o.listed(model),
        inputs=o.listed(inputs),
        protocols=o.listed(protocol),
        first_day=first and first.date(),
        last_day=last and last.date(),
        train_days=train_days,
        seed=seed,
    )
    state = run_on_sites("backtest", experiment)
    print_leaderboard(experiment.sites, experiment.protocols)
    state.result()


def retrain(
    site: Annotated[list[str] | None, Option(help="Only this site; repeatable.")] = None,
    model: Annotated[list[str] | None, Option(help="Choose among these models only.")] = None,
    inputs: Annotated[list[str] | None, Option(help="Choose among these input sets only.")] = None,
    train_days: o.TrainDays = None,
    seed: o.Seed = None,
) -> None:
    """Train each site's best model on its latest labels, and make it the live one."""
    from nitlm.results.frames import labelled_sites
    from nitlm_cli.model import print_models

    sites = site or labelled_sites()
    if not sites:
        raise InputError("no site has both a meter and parts; `nitlm import` makes one")
    experiment = _experiment(
        sites, models=o.listed(model), inputs=o.listed(inputs), train_days=train_days, seed=seed
    )
    state = run_on_sites("retrain", experiment)
    print_models(sites, only_live=True)
    state.result()


def _experiment(sites: list[str], **keys: object) -> "SiteExperiment":
    from nitlm.study.experiment import SiteExperiment
    from nitlm.study.problems import validate

    return validate(SiteExperiment, {"sites": o.listed(sites), **keys})


def run_on_sites(flow: str, experiment: "SiteExperiment") -> Any:
    """Run a flow of `flows.sites`, and return its final state."""
    from nitlm.pipeline.runs import start_on_sites
    from nitlm_cli.running import running

    run_id = start_on_sites(experiment)
    with running():
        from flows import sites

        return getattr(sites, flow)(run_id, return_state=True)
