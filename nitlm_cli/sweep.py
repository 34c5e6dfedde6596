"""`nitlm sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from nitlm.errors import InputError

Option = typer.Option


def sweep(
    study: Annotated[str, typer.Argument(help="demo, offices, tower, or a TOML file.")],
    building: Annotated[list[str] | None, Option(help="Only this building; repeatable.")] = None,
    floor: Annotated[list[int] | None, Option(help="Only this floor level; repeatable.")] = None,
    model: Annotated[list[str] | None, Option(help="This model, and lookup; repeatable.")] = None,
    inputs: Annotated[list[str] | None, Option(help="This input set; repeatable.")] = None,
    protocol: Annotated[list[str] | None, Option(help="This protocol; repeatable.")] = None,
    weather: Annotated[
        list[str] | None, Option(metavar="PLACE=FILE", help="An EPW file for a place; repeatable.")
    ] = None,
    training: Annotated[str | None, Option(help="fast, or the slow baseline: plain.")] = None,
    seed: Annotated[int | None, Option(help="In place of the study's seed.")] = None,
    name: Annotated[str | None, Option(help="Keep the results apart, under this name.")] = None,
    check: Annotated[bool, Option("--check", help="Check the study, and run nothing.")] = False,
) -> None:
    """Simulate a study's buildings, backtest its models and rank them."""
    from nitlm.pipeline.report import report_path
    from nitlm.pipeline.runs import start_run
    from nitlm.results import Results
    from nitlm.results.frames import scored_sites
    from nitlm.store.database import database_url, describe
    from nitlm.study.load import Options, load_study
    from nitlm_cli.leaderboard import print_leaderboard
    from nitlm_cli.running import running

    settings = {"models": model, "inputs": inputs, "protocols": protocol}
    settings = {key: list(dict.fromkeys(names)) for key, names in settings.items() if names}
    single = {"training": training, "seed": seed, "name": name}
    checked = load_study(
        study,
        Options(
            {**settings, **{key: value for key, value in single.items() if value is not None}},
            dict(map(_place_and_file, weather or [])),
            building or [],
            floor or [],
        ),
    )
    sites = checked.study.sites
    print(
        f"Study {checked.study.name}, seed {checked.study.seed}: sites {len(sites)}, simulations "
        f"{sum(len(site.building.years) for site in sites.values())}, "
        f"backtests {len(sites) * len(checked.study.backtests)}"
    )
    for note in checked.weather_notes():
        print(f"Weather for {note}")
    if check:
        print("The study is valid.")
        return

    print(f"Store: {describe(database_url())}", flush=True)
    run_id = start_run(checked)
    with running():
        from flows.sweep import sweep as sweep_flow

        state = sweep_flow(run_id, return_state=True)
    scored = scored_sites()
    scored = scored[scored.index.isin(sites)]
    if len(scored):
        print_leaderboard(Results(scored))
        print(f"\nReport: {report_path(checked.study.name)}", flush=True)
    state.result()


def _place_and_file(option: str) -> tuple[str, Path]:
    place, _, file = option.partition("=")
    if not file:
        raise InputError(f"--weather takes PLACE=FILE, such as tokyo=tokyo.epw, not '{option}'")
    return place, Path(file)
