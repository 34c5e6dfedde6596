"""Run both papers for three seeds, and write `docs/papers.md`.

    make papers TOKYO=tokyo.epw SHANGHAI=shanghai.epw

The sweeps are stored as studies named `papers-…`, so a second run only rewrites the page.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nitlm.results import Results, view

SEEDS = (0, 1, 2)
MODELS = ["rf", "gru", "lstm", "transformer"]
APPROACHES = ["approach-1", "approach-2", "approach-3"]
PLAIN_FLOORS = (2, 6, 8)
HERE = Path(__file__).parent

# The thermal paper's Table 4 (MRE %, in the order of MODELS) and Table 3 (seconds, MB).
PAPER_FLOORS = {
    2: (19.0, 20.5, 18.7, 17.9),
    3: (19.7, 19.9, 20.9, 20.2),
    4: (23.4, 24.1, 23.6, 26.4),
    5: (18.7, 25.2, 21.5, 25.7),
    6: (18.8, 19.8, 18.3, 21.9),
    7: (28.1, 28.4, 26.4, 41.3),
    8: (35.3, 44.5, 44.0, 54.0),
    9: (27.2, 36.8, 29.2, 52.8),
}
PAPER_COSTS = {
    "rf": (0.0024, 494.3),
    "gru": (0.8251, 757.0),
    "lstm": (0.9129, 795.6),
    "transformer": (0.6762, 688.4),
}
# The electricity paper's Tables 3 to 5: training RMSE and MRE, then test RMSE and MRE.
PAPER_PARTS = {
    ("approach-1", "lighting_kw"): (4.4, 3.4, 16.8, 11.0),
    ("approach-1", "plug_kw"): (4.0, 3.0, 12.7, 8.2),
    ("approach-1", "elevator_kw"): (1.3, 2.3, 4.4, 7.2),
    ("approach-1", "hvac_kw"): (7.8, 1.3, 28.8, 7.1),
    ("approach-2", "lighting_kw"): (7.1, 5.0, 24.0, 12.7),
    ("approach-2", "plug_kw"): (4.9, 4.0, 16.5, 10.1),
    ("approach-2", "elevator_kw"): (1.8, 3.1, 5.5, 8.8),
    ("approach-2", "hvac_kw"): (13.5, 2.3, 46.2, 12.1),
    ("approach-3", "lighting_kw"): (5.5, 3.6, 25.0, 11.9),
    ("approach-3", "plug_kw"): (3.8, 2.7, 16.8, 9.8),
    ("approach-3", "elevator_kw"): (1.4, 2.3, 6.4, 9.3),
    ("approach-3", "hvac_kw"): (10.3, 1.7, 46.4, 11.4),
}
PAPER_FORESTS = {"approach-1": (152, 13), "approach-2": (143, 18), "approach-3": (181, 21)}


def sweep(study: str, name: str, *options: object) -> Results:
    command = [Path(sys.executable).with_name("nitlm"), "sweep", study, "--name", name]
    subprocess.run([*command, *map(str, options)], check=True)
    return Results.load(name)


def thermal_findings(results: Results) -> dict[str, tuple[bool, str]]:
    """Whether each finding holds for one seed, and the evidence. Medians are over floors."""
    board = results.leaderboard[results.leaderboard["model"].isin(MODELS)]
    means = board.pivot_table("mre_pct", "model", "inputs")
    gain = means["load"] - means["calendar"]
    calendar = board[board["inputs"] == "calendar"]
    medians = calendar.groupby("model")[["mae_w_m2", "rmse_w_m2", "mre_pct", "f_score"]].median()
    mae, rmse, mre, _ = medians.idxmin()
    steadiest = list(calendar.groupby("model")[["mae_w_m2", "rmse_w_m2"]].var().idxmin())
    floors = calendar[calendar["building"] == "O"].pivot(index="model", columns="floor")["mre_pct"]
    irregular, level = floors[8] / floors[2], floors[6] / floors[2]
    detects = medians["f_score"].idxmax()
    return {
        "The calendar helps every model": (
            (gain > 0).all(),
            f"by {gain.min():.0f}–{gain.max():.0f} points",
        ),
        "LSTM has the lowest median MAE and RMSE": (mae == rmse == "lstm", f"{mae}, {rmse}"),
        "The forest has the lowest median MRE": (mre == "rf", mre),
        "The forest's MAE and RMSE vary least": (steadiest == ["rf"] * 2, ", ".join(steadiest)),
        "Irregular O 8F is 1.9–3.0 times worse than regular 2F": (
            irregular.between(1.9, 3.0).all(),
            f"{irregular.min():.2f}–{irregular.max():.2f}",
        ),
        "Floor level hardly matters: 6F is within 22% of 2F": (
            level.between(0.78, 1.22).all(),
            f"{level.min():.2f}–{level.max():.2f}",
        ),
        "The Transformer detects presence best": (detects == "transformer", detects),
    }


def electrical_findings(results: Results) -> dict[str, tuple[bool, str]]:
    forest = results.holdout.query("model == 'rf' and protocol == 'holdout'")
    errors = forest.pivot(index="part", columns="inputs", values="test_mre_pct")
    wins = (errors.idxmin(axis="columns") == "approach-1").sum()
    means = errors.mean()
    return {
        "Approach I beats II and III on every part": (wins == 4, f"on {wins} of 4"),
        "Approach I beats II and III on average": (
            means.idxmin() == "approach-1",
            ", ".join(f"{mean:.1f}" for mean in means),
        ),
        "Every electrical test MRE is under 12.7%": (
            errors.max(axis=None) < 12.7,
            f"at most {errors.max(axis=None):.1f}",
        ),
    }


def peak_hour(results: Results) -> pd.Series:
    """Every series in the hour of the most electricity."""
    readings = view("readings", site=list(results.sites.index))
    hourly = readings.pivot(index="time_utc", columns="series", values="value")
    return hourly.loc[hourly["electricity_kw"].idxmax()]


def main(tokyo: str, shanghai: str) -> None:
    japan = ("--weather", f"tokyo={tokyo}", "--weather", f"osaka={tokyo}")
    china = ("--weather", f"shanghai={shanghai}", "--protocol=holdout", "--protocol=holdout-days")
    offices = [sweep("offices", f"papers-offices-{s}", "--seed", s, *japan) for s in SEEDS]
    towers = [sweep("tower", f"papers-tower-{s}", "--seed", s, *china) for s in SEEDS]
    sample = ("--building=O", *(f"--floor={level}" for level in PLAIN_FLOORS))
    plain = sweep("offices", "papers-plain", "--training=plain", *sample, *japan)

    by_seed = [
        thermal_findings(o) | electrical_findings(t) for o, t in zip(offices, towers, strict=True)
    ]
    board = pd.concat(results.leaderboard for results in offices)
    fast = offices[0].leaderboard.query("building == 'O' and floor in @PLAIN_FLOORS")
    templates = Environment(
        loader=FileSystemLoader(HERE), undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("papers.md.jinja").render(
        {name: value for name, value in globals().items() if name.isupper()},
        findings={claim: [seed[claim] for seed in by_seed] for claim in by_seed[0]},
        board=board,
        sample={"plain": plain.leaderboard, "fast": fast},
        holdout=pd.concat(results.holdout for results in towers).query("model == 'rf'"),
        peaks=pd.DataFrame([peak_hour(results) for results in towers]),
        stations=[results[0].sites["station"].iloc[0] for results in (offices, towers)],
    )
    (HERE.parent / "docs" / "papers.md").write_text(page + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
