"""A whole study, and the sites and backtests that it calls for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import Discriminator, Field, Tag, model_validator

from nitlm.backtest import Method
from nitlm.errors import suggest
from nitlm.features import INPUT_SETS
from nitlm.models import BASELINE, BASELINE_INPUTS, MODELS
from nitlm.models.settings import ForestSettings, ModelSettings, NetworkSettings
from nitlm.public_holidays import countries
from nitlm.study.building import Building
from nitlm.study.fields import Distinct, Name, Settings, one_of, refuse_repeats
from nitlm.study.office import Floor, Office
from nitlm.study.tower import Tower

PROTOCOLS = ("rolling", "holdout", "holdout-days")
SHORTEST_HOLDOUT_DAYS = 14

ModelName = Annotated[str, one_of("model", MODELS.keys)]
InputSetName = Annotated[str, one_of("input set", INPUT_SETS.keys)]
ProtocolName = Annotated[str, one_of("protocol", lambda: PROTOCOLS)]


def _meter(building: object) -> str:
    if isinstance(building, dict):
        return str(building.get("meter", "cooling"))
    return getattr(building, "meter", "cooling")


AnyBuilding = Annotated[
    Annotated[Office, Tag("cooling")] | Annotated[Tower, Tag("electricity")], Discriminator(_meter)
]


class Place(Settings):
    weather: str = Field(
        description="An EPW file, relative to the study file, or `bundled:` and one of "
        "`chicago`, `golden`, `san-francisco`, `sterling`, `tampa`."
    )
    timezone: Annotated[str, one_of("time zone", cache(available_timezones))] = Field(
        description="Such as `Asia/Tokyo`. Schedules, days and weeks follow its wall clock."
    )
    country: Annotated[str, one_of("country code", cache(countries))] | None = Field(
        None, description="Such as `JP`. Its public holidays are days off."
    )


class Rolling(Settings):
    train_days: int = Field(56, ge=7, le=3660, description="Labelled days before each week.")
    first_day: date | None = Field(
        None,
        description="Where the scored weeks start. If left out: at the second season, or "
        "after `train_days` where there is only one.",
    )


@dataclass(frozen=True)
class SitePlan:
    """A site that a study simulates: a floor of an office, or a whole tower."""

    name: str
    building: Office | Tower
    floor: Floor | None
    place: Place
    area_m2: float


class Study(Settings):
    name: Name = Field(description="The `study` of its results. If left out: the file's name.")
    seed: int = Field(0, ge=0, lt=2**31, description="Decides every random draw.")
    models: Annotated[tuple[ModelName, ...], Distinct] = Field(
        tuple(MODELS), description="`lookup` runs even where it is not listed."
    )
    inputs: Annotated[tuple[InputSetName, ...], Distinct] = Field(
        ("calendar",), description="Input sets; each model runs with each."
    )
    protocols: Annotated[tuple[ProtocolName, ...], Distinct] = Field(
        ("rolling",), description="How hours are divided between training and scoring."
    )
    training: Literal["fast", "plain"] = Field(
        "fast", description="`plain` is the slow baseline, and ignores `forest` and `network`."
    )
    rolling: Rolling = Rolling()
    forest: ForestSettings = ForestSettings()
    network: NetworkSettings = NetworkSettings()
    places: dict[Name, Place]
    buildings: Annotated[tuple[AnyBuilding, ...], Distinct]

    @model_validator(mode="after")
    def _buildings_can_run(self) -> Self:
        refuse_repeats((building.name for building in self.buildings), "building name")
        problems = []
        for number, building in enumerate(self.buildings, start=1):
            if building.place not in self.places:
                problems.append(
                    f"buildings[{number}].place: unknown place '{building.place}'; "
                    + suggest(building.place, self.places)
                )
            if "rolling" in self.protocols and not self._has_a_week(building):
                problems.append(
                    f"buildings[{number}].season: no week from {self.first_scored_day(building)} "
                    f"has rolling.train_days = {self.rolling.train_days} days before it; "
                    "add a year, lengthen the season or lower train_days"
                )
            if set(self.protocols) - {"rolling"} and len(building.days) < SHORTEST_HOLDOUT_DAYS:
                problems.append(
                    f"buildings[{number}].season: a holdout needs {SHORTEST_HOLDOUT_DAYS} days"
                )
        if problems:
            raise ValueError("\n".join(problems))
        refuse_repeats((site.name for site in self._plans()), "site")
        return self

    def _has_a_week(self, building: Building) -> bool:
        days = building.days
        origin = self.first_scored_day(building)
        last_week = days[-1] - timedelta(days=(days[-1] - origin).days % 7)
        return last_week >= origin and sum(d < last_week for d in days) >= self.rolling.train_days

    def first_scored_day(self, building: Building) -> date:
        starts = [building.season_days(year)[0] for year in sorted(building.years)]
        after_training = starts[0] + timedelta(days=self.rolling.train_days)
        return self.rolling.first_day or (starts[1] if len(starts) > 1 else after_training)

    @cached_property
    def sites(self) -> dict[str, SitePlan]:
        """By name. The study is part of it, since a variant of a study has other readings."""
        return {plan.name: plan for plan in self._plans()}

    def _plans(self) -> Iterator[SitePlan]:
        for building in self.buildings:
            name, place = f"{self.name}/{building.name}", self.places[building.place]
            if isinstance(building, Tower):
                yield SitePlan(name, building, None, place, building.area_m2)
                continue
            for floor in building.floors:
                yield SitePlan(f"{name}-{floor.level}F", building, floor, place, floor.area_m2)

    @property
    def backtests(self) -> list[tuple[str, str, str]]:
        """The protocol, model and input set of each backtest of a site."""
        pairs = [(BASELINE, BASELINE_INPUTS)]
        pairs += [(m, inputs) for m in self.models if m != BASELINE for inputs in self.inputs]
        return [(protocol, *pair) for protocol in self.protocols for pair in pairs]

    def method(self, site: SitePlan, protocol: str, model: str, inputs: str) -> Method:
        forest = replace(self.forest, search=False) if protocol == "rolling" else self.forest
        settings = ModelSettings(self.training, forest, self.network)
        return Method(site.building.meter, site.building.parts, model, inputs, self.seed, settings)
