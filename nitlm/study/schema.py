"""A whole study, and the sites and backtests that it calls for."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, model_validator

from nitlm.backtest import Method
from nitlm.errors import suggest
from nitlm.features import INPUT_SETS
from nitlm.models import BASELINE, BASELINE_INPUTS, MODELS
from nitlm.models.settings import ForestSettings, ModelSettings, NetworkSettings
from nitlm.public_holidays import countries
from nitlm.study.fields import Distinct, Name, Settings, one_of, refuse_repeats
from nitlm.study.office import Floor, Office

PROTOCOLS = ("rolling",)

ModelName = Annotated[str, one_of("model", MODELS.keys)]
InputSetName = Annotated[str, one_of("input set", INPUT_SETS.keys)]
ProtocolName = Annotated[str, one_of("protocol", lambda: PROTOCOLS)]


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
    """A site that a study simulates."""

    name: str
    building: Office
    floor: Floor
    place: Place

    @property
    def area_m2(self) -> float:
        return self.floor.area_m2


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
    buildings: Annotated[tuple[Office, ...], Distinct]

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
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def _has_a_week(self, building: Office) -> bool:
        days = [
            first + timedelta(days=offset)
            for first, last in map(building.season_days, sorted(building.years))
            for offset in range((last - first).days + 1)
        ]
        origin = self.first_scored_day(building)
        last_week = days[-1] - timedelta(days=(days[-1] - origin).days % 7)
        return last_week >= origin and sum(d < last_week for d in days) >= self.rolling.train_days

    def first_scored_day(self, building: Office) -> date:
        starts = [building.season_days(year)[0] for year in sorted(building.years)]
        after_training = starts[0] + timedelta(days=self.rolling.train_days)
        return self.rolling.first_day or (starts[1] if len(starts) > 1 else after_training)

    @cached_property
    def sites(self) -> dict[str, SitePlan]:
        """By name. The study is part of it, since a variant of a study has other readings."""
        plans = (
            SitePlan(
                f"{self.name}/{building.name}-{floor.level}F",
                building,
                floor,
                self.places[building.place],
            )
            for building in self.buildings
            for floor in building.floors
        )
        return {plan.name: plan for plan in plans}

    @property
    def backtests(self) -> list[tuple[str, str, str]]:
        """The protocol, model and input set of each backtest of a site."""
        pairs = [(BASELINE, BASELINE_INPUTS)]
        pairs += [(m, inputs) for m in self.models if m != BASELINE for inputs in self.inputs]
        return [(protocol, *pair) for protocol in self.protocols for pair in pairs]

    def method(self, site: SitePlan, model: str, inputs: str) -> Method:
        settings = ModelSettings(self.training, self.forest, self.network)
        return Method(site.building.meter, site.building.parts, model, inputs, self.seed, settings)
