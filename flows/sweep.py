"""The sweep: simulate every site for every year, backtest every model on it, and report."""

from prefect import flow

from flows.progress import Stage
from flows.run import counted, task_runner, tracked
from nitlm.pipeline import runs
from tasks import steps


@flow(flow_run_name="sweep {run_id}", task_runner=task_runner())
def sweep(run_id: int) -> None:
    """Run the study that `nitlm.pipeline.runs.start_sweep` stored."""
    with tracked(run_id) as run:
        study = runs.load_study(run_id)
        years = {name: sites[0].building.years for name, sites in study.simulations.items()}
        simulating = Stage("Simulations", sum(map(len, years.values())))
        training = Stage("Fits", len(study.sites) * len(study.backtests))
        futures = {
            (name, year): counted(steps.simulate_year.submit(run_id, name, year), simulating)
            for name in years
            for year in years[name]
        }
        for name, sites in study.simulations.items():
            seasons = [run.outcome(futures[name, y], name, f"simulating {y}") for y in years[name]]
            if not all(seasons):
                training.advance(finished=len(sites) * len(study.backtests))
                continue
            for site in sites:
                sources = [season["sources"][site.name] for season in seasons]
                steps.assemble_site(run_id, name, site.name, sources)
                run.start_backtests(site.name, study.backtests, training)
        run.finish_backtests()
    steps.write_report(run_id)
    run.fail_if_any_did()
