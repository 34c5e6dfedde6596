"""When an office floor is used: its HVAC hours, and the internal gains that follow them."""

import numpy as np
import numpy.typing as npt
import pandas as pd

from nitlm.study.office import Floor, Schedules

# Each habit's value on a regular floor and on the most irregular one.
HABITS = {
    "start_h": (8.0, 9.0),
    "start_sd_h": (0.4, 2.0),
    "end_h": (21.0, 19.0),
    "end_sd_h": (0.8, 2.5),
    "busy_week_sd_h": (0.0, 2.0),
    "closed_workday": (0.0, 0.2),
    "open_day_off": (0.1, 0.4),
    "daytime_break": (0.0, 0.35),
    "overnight": (0.0, 0.05),
}


def hvac_hours(
    calendar: pd.DataFrame, irregularity: float, rng: np.random.Generator
) -> npt.NDArray[np.bool_]:
    """Draw whether the HVAC runs in each hour of `calendar` (see `local_calendar`)."""
    habit = {name: low + irregularity * (high - low) for name, (low, high) in HABITS.items()}
    day, days = pd.factorize(calendar["day"])
    count = len(days)
    day_off = calendar["day_off"].groupby(day).first().to_numpy()
    week = np.cumsum(pd.DatetimeIndex(days).day_of_week == 0)

    opens = rng.random(count) < np.where(
        day_off, habit["open_day_off"], 1 - habit["closed_workday"]
    )
    start = rng.normal(habit["start_h"], habit["start_sd_h"], count) + 2 * day_off
    end = rng.normal(habit["end_h"], habit["end_sd_h"], count) - 3 * day_off
    end += rng.normal(0, habit["busy_week_sd_h"], week[-1] + 1)[week]
    start = start.round().clip(0, 22)
    end = end.round().clip(start + 2, 24)
    pause = np.where(rng.random(count) < habit["daytime_break"], rng.integers(11, 17, count), 24)
    resume = pause + rng.integers(1, 4, count)
    overnight = opens & (rng.random(count) < habit["overnight"])
    end[overnight] = 24
    early_until = np.concatenate([[0], (overnight * rng.integers(1, 8, count))[:-1]])

    hour = calendar["hour"].to_numpy()
    working = opens[day] & (hour >= start[day]) & (hour < end[day])
    paused = (hour >= pause[day]) & (hour < resume[day])
    return np.asarray((working & ~paused) | (hour < early_until[day]))


def hybrid_attendance(days: int, rng: np.random.Generator) -> npt.NDArray[np.float64]:
    """Each day's share of the usual head count: 0.7 plus a three-day moving sum of noise."""
    drift = np.convolve(rng.normal(0, 0.11, days + 2), np.ones(3), mode="valid")
    return np.clip(0.7 + drift, 0.2, 1.2)


def floor_schedules(
    calendar: pd.DataFrame,
    floor: Floor,
    table: Schedules,
    seed: int,
    logged: npt.NDArray[np.bool_] | None = None,
) -> pd.DataFrame:
    """`hvac_on`, and `people`, `lighting` and `equipment` as fractions of their maxima.

    `logged` is when the HVAC really ran, if that is known.
    """
    hours_rng, attendance_rng, noise_rng = np.random.default_rng(seed).spawn(3)
    irregularity = floor.irregularity if floor.pattern == "irregular" else 0
    on = hvac_hours(calendar, irregularity, hours_rng) if logged is None else logged

    day, days = pd.factorize(calendar["day"])
    attendance = np.ones(len(calendar))
    if floor.pattern == "hybrid":
        attendance = hybrid_attendance(len(days), attendance_rng)[day]

    hour, day_off = calendar["hour"].to_numpy(), calendar["day_off"].to_numpy()
    people = np.where(day_off, table.day_off_occupancy, np.take(table.occupancy, hour)) * attendance
    people += noise_rng.uniform(-1, 1, len(hour)) * table.noise_per_m2 / table.people_per_m2
    lighting = np.where(day_off, table.day_off_lighting, np.take(table.lighting, hour))
    in_use = (np.take(table.equipment, hour) - table.equipment_base) * attendance * ~day_off
    return pd.DataFrame(
        {
            "hvac_on": on.astype(float),
            "people": people.clip(0) * on,
            "lighting": lighting * on,
            "equipment": (table.equipment_base + in_use * on).clip(0),
        },
        index=calendar.index,
    )
