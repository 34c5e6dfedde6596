"""What a file's columns are where the user has not said, or else what to ask."""

import re

from nitlm.errors import InputError
from nitlm.reader.columns import Column
from nitlm.reader.rules import Rule
from nitlm.reader.units import FOREIGN, UNKNOWN, USUAL, find_unit
from nitlm.series import CONTEXT, KNOWN, TOTALS, as_series, quantity

LISTED = 60


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.IGNORECASE)


_COOLING = re.compile(r"cool|chill|chw|kälte|冷", re.IGNORECASE)
_IMPORT = _words(r"import|offtake|afname|bezug|delivered|purchased|from grid|e\d$|1\.8\.\d")
_EXPORT = _words(r"export|injecti|einspeis|feed.?in|received|to grid|b\d$|2\.8\.\d")
_GENERATION = _words(r"generat|solar|pv(?![a-z])|photovolt|production|yield|erzeug|発電")
_WHOLE = _words(r"main|total|building|facility|consum|usage|verbrauch|消費")
_VAGUE = _words(r"power|load|demand|meter|value|net|grid|energy|leistung|potencia|puissance")
_PART = _words(r"server|hvac|ahu|chill|fan|pump|light|plug|elevator|lift|kitchen|heat|cool|ev_")
_TARIFF = _words(r"day|night|dag|nacht|tag|peak|shoulder|tarif|(?:ht|nt|t\d)(?![a-z])")
_NO_METER = _words(r"gas(?![a-z])|steam|cost|price")
_NUMBERING = _words(r"(?:id|no|nr|number|account|mpan|mprn?|interval|duration|index|row)(?![a-z])")
_INDOORS = _words(
    r"dew|wet|zone|room|indoor|inside|supply|return|water|set|soil|max|min|direct|diff"
)


def rules_for(columns: list[Column], lone_series: str | None) -> list[Rule]:
    """Rules for columns that are named after a series, or for a file's one column of power.

    That one is taken as `lone_series`; an empty name lets its header choose between the two totals.
    """
    if named := _own_names(list(dict.fromkeys(column.name for column in columns)), lone_series):
        return named
    numeric = {column.name: column for column in columns if column.is_numeric}
    if not numeric:
        raise InputError("it has times, but no column of numbers")
    readings = [c for c in numeric.values() if c.stated or not _NUMBERING.search(c.name)]
    readings = [c for c in readings or numeric.values() if c.unit != FOREIGN]
    powers = [c for c in readings if not c.unit or c.unit.quantity in ("power", None)]
    if len(powers) == 1 and lone_series is not None and _may_be_meter(lone := powers[0]):
        is_thermal = _COOLING.search(lone.name) or re.search(
            "ton|Btu", lone.unit.name if lone.unit else ""
        )
        if lone.unit:
            return [
                Rule(lone.name, lone_series or TOTALS["cooling" if is_thermal else "electricity"])
            ]
    names = ", ".join(map(repr, list(numeric)[:LISTED]))
    raise InputError(
        f"say which column is which series: {_advice(readings, powers, lone_series)}. "
        f"Its columns: {names}" + f" and {len(numeric) - LISTED} more" * (len(numeric) > LISTED)
    )


def _own_names(names: list[str], lone_series: str | None) -> list[Rule]:
    # "Consumo_kW" is not a part of the user's own, unless other headers show they know the names.
    knows = any(name.lower() in KNOWN and quantity(name.lower()) == "power" for name in names)

    def is_part(name: str) -> bool:
        is_more = any(each.search(name) for each in (_WHOLE, _IMPORT, _EXPORT, _GENERATION))
        is_plain = name.islower() and not (is_more or _VAGUE.match(name))
        return is_plain and (lone_series is None or bool(_PART.search(name)))

    named = {name: found for name in names if (found := as_series(name, knows or is_part(name)))}
    # Where other headers also give a power, taking these alone would drop readings in silence.
    others = (find_unit(name) for name in names if name not in named)
    if not knows and any(unit and (unit.quantity == "power" or unit == UNKNOWN) for unit in others):
        return []
    return [Rule(name, series) for name, series in named.items()]


def _may_be_meter(column: Column) -> bool:
    return not any(each.search(column.name) for each in (_EXPORT, _GENERATION, _NO_METER))


def _advice(readings: list[Column], powers: list[Column], lone_series: str | None) -> str:
    """An option that is right as it stands, or one whose capitals the user must fill in."""
    meter = lone_series or TOTALS["electricity"]
    options = [f"{header}={meter}" for header in _meters(powers)] or _weather(readings, powers)
    if options and all(each.unit not in (None, UNKNOWN) for each in powers):
        return "give " + " or ".join(f'--column "{option}"' for option in options[:5])
    header = readings[0].name if len(readings) == 1 else "HEADER"
    advice = f'give --column "{header}=SERIES'
    series = f"where SERIES is one such as {meter}, hvac_kw or outdoor_c"
    if all(each.unit not in (None, UNKNOWN) for each in readings):
        return f'{advice}", {series}'
    return f'{advice}:UNIT", {series}, and a UNIT of power is {USUAL["power"]}'


def _meters(powers: list[Column]) -> list[str]:
    """The headers, or sums of them, that say that they are all that a building uses."""
    own = [c for c in powers if not (_PART.search(c.name) or _NO_METER.search(c.name))]
    imports, exports, generated = (
        [c.name for c in own if words.search(c.name)] for words in (_IMPORT, _EXPORT, _GENERATION)
    )
    wholes = [
        c for c in own if _WHOLE.search(c.name) and c.name not in {*imports, *exports, *generated}
    ]
    if len(wholes) > 1 and len({each.stamps for each in wholes}) == len(wholes):
        return [each.name for each in wholes]  # A block for each meter.
    sums = [[each.name for each in wholes], imports, exports, generated]
    if any(len(names) > 1 and not all(map(_TARIFF.search, names)) for names in sums):
        return []
    if wholes:
        return [" + ".join(sums[0])]
    if imports and exports and generated:
        return [" - ".join([" + ".join([*imports, *generated]), *exports])]
    return [" + ".join(imports)] if imports and not generated else []


def _weather(readings: list[Column], powers: list[Column]) -> list[str]:
    warm = [c for c in readings if c.unit and c.unit.quantity == CONTEXT["outdoor_c"]]
    outdoors = [column for column in warm if not _INDOORS.search(column.name)]
    return [f"{outdoors[0].name}=outdoor_c"] if len(outdoors) == 1 and not powers else []
