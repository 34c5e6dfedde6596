"""Deciding which of a table's columns, or which of its rows, make each series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nitlm.errors import InputError, suggest
from nitlm.features import Mask
from nitlm.reader.numbers import BAD_STATUS, is_numeric, unit_in_cells
from nitlm.reader.units import OBVIOUS, UNITS, Unit, find_unit, parse_unit
from nitlm.series import CONTEXT, KNOWN, TOTALS, quantity

MOST_LABELS = 5000
_COOLING = re.compile(r"cool|chill|chw|kälte|冷", re.IGNORECASE)
_VALUE = re.compile(r"val|wert|record|reading|consum|usage", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    """Readings under one name: a table's column, or the rows of it that share a label."""

    name: str
    cells: "pd.Series[str]"
    rows: Mask | None
    unit: Unit | None


@dataclass(frozen=True)
class Rule:
    """`HEADER=SERIES[:UNIT]`. In the header, `*` stands for any text and `?` for one character."""

    header: str
    series: str
    unit: Unit | None = None

    @property
    def is_pattern(self) -> bool:
        return bool(set(self.header) & set("*?"))

    def matching(self, names: Sequence[str]) -> list[str]:
        wanted = " ".join(self.header.lower().split())
        pattern = re.escape(wanted).replace(r"\*", ".*").replace(r"\?", ".")
        for fits in (
            lambda name: name == wanted,
            lambda name: re.fullmatch(pattern, name),
            lambda name: re.fullmatch(rf"{pattern} ?[(\[].*[)\]]", name),  # Its unit left off.
        ):
            if found := [name for name in names if fits(name.lower())]:
                return found
        return []


def parse_rule(text: str) -> Rule:
    header, _, target = text.rpartition("=")
    series, _, unit_name = (word.strip() for word in target.partition(":"))
    if not header:
        raise InputError(f"--column takes HEADER=SERIES[:UNIT], not '{text}'")
    if not quantity(series := series.lower()):
        raise InputError(
            f"--column '{text}': no series '{series}'; {suggest(series, KNOWN)} "
            "(a part of your own may have any name that ends in _kw)"
        )
    unit = parse_unit(unit_name)
    if unit_name and not unit:
        names = [each.name for each in UNITS]
        raise InputError(f"--column '{text}': no unit '{unit_name}'; {suggest(unit_name, names)}")
    return Rule(header.strip(), series, unit)


def find_columns(
    cells: pd.DataFrame, wall_s: "pd.Series[float]", rules: list[Rule]
) -> list[Column]:
    """Every set of readings in a table that has had its time columns taken out."""
    texts = {
        header: cells[header].str.strip()
        for header in cells.columns
        if pd.api.types.is_string_dtype(cells[header])
        and cells[header].head(2000).nunique() <= 1000
    }
    unit_header = next((header for header, text in texts.items() if _holds_units(text)), None)
    units = texts.pop(unit_header) if unit_header else None
    label_header = _label_column(cells, texts, wall_s, rules)
    headers = [header for header in cells.columns if header not in (unit_header, label_header)]
    # A controller's own word that a reading is no good.
    status = [text.str.fullmatch(BAD_STATUS) for text in texts.values()]
    faulty = next((marks.to_numpy() for marks in status if marks.any()), None)

    def column(name: str, header: str, rows: Mask | None) -> Column:
        chosen = cells[header] if rows is None else cells[header][rows]
        unit = find_unit(header)
        if units is not None and not unit:
            named = set((units if rows is None else units[rows]).unique()) - {""}
            if len(set(map(parse_unit, named))) > 1:
                raise InputError(f"'{name}' mixes the units {' and '.join(sorted(named))}")
            unit = parse_unit(named.pop()) if named else None
        if not unit and units is None and re.search(r"[(\[]", name):  # A label is mostly a name.
            unit = find_unit(name)
        if faulty is not None and not pd.api.types.is_numeric_dtype(chosen):
            chosen = chosen.mask(faulty if rows is None else faulty[rows], "")
        return Column(name, chosen.rename(name), rows, unit)

    if label_header is None:
        return [column(header, header, None) for header in headers]
    values = [header for header in headers if is_numeric(cells[header])] or headers
    values = [header for header in values if _VALUE.search(header) or find_unit(header)] or values
    codes, labels = pd.factorize(cells[label_header].astype("str").str.strip())
    if len(labels) > MOST_LABELS:
        raise InputError(f"'{label_header}' names {len(labels)} series; the limit is {MOST_LABELS}")
    return [
        column(label if len(values) == 1 else f"{label} {header}", header, codes == number)
        for number, label in enumerate(labels)
        for header in values
    ]


def _holds_units(text: "pd.Series[str]") -> bool:
    names = set(text.head(2000).unique()) - {""}
    if re.match(r"(units?|einheit|unidad|unité|uom)\b", str(text.name), re.IGNORECASE):
        return bool(names)
    return bool(names) and all(parse_unit(name) and len(name) > 1 for name in names)


def _label_column(
    cells: pd.DataFrame,
    texts: dict[str, "pd.Series[str]"],
    wall_s: "pd.Series[float]",
    rules: list[Rule],
) -> str | None:
    """The column that says which series a row belongs to, in a table with a row for each."""
    unmatched = [rule for rule in rules if not rule.matching(list(cells.columns))]
    for header, text in texts.items():
        labels = list(text.unique()[:MOST_LABELS])
        if not is_numeric(text) and any(rule.matching(labels) for rule in unmatched):
            return header
    times = wall_s.nunique()
    if times > 0.9 * len(cells) and not any(
        set(text.head(2000)) & set(KNOWN) for text in texts.values()
    ):
        return None
    # It tells apart the rows that share a time, and has far fewer values than there are rows.
    distinct = {
        header: len(
            pd.DataFrame({"time": wall_s.to_numpy(), "label": column.to_numpy()}).drop_duplicates()
        )
        for header in cells.columns
        for column in [cells[header]]
        if column.nunique() <= min(len(cells) / 2, 10 * len(cells) / times)
    }
    best = ""
    for header in sorted(
        distinct, key=lambda name: is_numeric(cells[str(name)])
    ):  # Text wins a tie.
        if distinct[header] > distinct.get(best, 0):
            best = header
    return best if best and (distinct[best] > 1.1 * times or times > 0.9 * len(cells)) else None


def assign(
    columns: list[Column], rules: list[Rule], lone_series: str | None
) -> dict[str, list[tuple[Column, Unit]]]:
    """The columns of each series, with their units.

    A file with a single column of power or energy, and no rules, is taken as `lone_series`; an
    empty name lets its header choose between the two totals.
    """
    by_name = {column.name: column for column in columns}
    if rules:
        # Beside rules, only a header that is exactly a series' name is taken without one.
        taken = {name for rule in rules for name in (*rule.matching(list(by_name)), rule.series)}
        rules = rules + [
            Rule(name, name) for name in by_name if name in KNOWN and name not in taken
        ]
    else:
        rules = _own_names(list(by_name)) or [_lone_column(columns, lone_series)]
    series: dict[str, dict[str, tuple[Column, Unit]]] = {}
    for rule in rules:
        names = rule.matching(list(by_name))
        if not names:
            raise InputError(
                f"--column: no column '{rule.header}'; {suggest(rule.header, by_name)}"
            )
        if rule.is_pattern and rule.series not in TOTALS.values():  # No column is in two parts.
            others = [r for r in rules if not r.is_pattern and r.series not in TOTALS.values()]
            names = [name for name in names if not any(r.matching([name]) for r in others)]
        units = {name: _unit(by_name[name], rule) for name in names}
        stated = {(by_name[name].unit or unit) for name, unit in units.items()}
        if len({(unit.quantity, unit.is_energy) for unit in stated}) > 1:
            raise InputError(
                f"--column: '{rule.header}' matches columns in "
                f"{' and '.join(sorted(u.name for u in stated))} "
                f"({', '.join(names[:6])}); narrow it, or name each"
            )
        for name, unit in units.items():
            series.setdefault(rule.series, {})[name] = (by_name[name], unit)
    return {name: list(chosen.values()) for name, chosen in series.items()}


def _as_series(header: str) -> str:
    return re.sub(r"[ -]", "_", re.sub(r" ?[(\[].*", "", header.lower()))


def _own_names(names: list[str]) -> list[Rule]:
    """Rules for the columns that are named after a series."""
    series = {name: _as_series(name) for name in names}
    # "Consumo_kW" is not a part of the user's own, unless other headers show they know the names.
    any_part = any(name.lower() in KNOWN and quantity(name.lower()) == "power" for name in names)
    named = {name: s for name, s in series.items() if s in KNOWN or (any_part and quantity(s))}
    # Where other headers also give a power, taking these alone would drop readings in silence.
    others = any(
        (unit := find_unit(name)) and unit.quantity == "power" for name in set(names) - set(named)
    )
    return [] if others and not any_part else [Rule(name, s) for name, s in named.items()]


def _lone_column(columns: list[Column], series: str | None) -> Rule:
    numeric = [column for column in columns if is_numeric(column.cells)]
    units = [column.unit or unit_in_cells(column.cells) for column in numeric]
    powers = [
        c for c, unit in zip(numeric, units, strict=True) if unit and unit.quantity == "power"
    ]
    if len(powers) == 1 and series is not None and all(units):
        [(column, unit)] = [(c, u) for c, u in zip(numeric, units, strict=True) if c is powers[0]]
        thermal = _COOLING.search(column.name) or (unit and re.search("ton|Btu", unit.name))
        return Rule(column.name, series or TOTALS["cooling" if thermal else "electricity"])
    if not numeric:
        raise InputError("it has times, but no column of numbers")
    example = (powers or numeric)[0]
    guess = "electricity_kw:kWh"
    if example.unit:
        guess = next(
            name
            for name in (TOTALS["electricity"], *CONTEXT)
            if quantity(name) == example.unit.quantity
        )
    raise InputError(
        f'say which column is which series, for example --column "{example.name}={guess}". '
        f"Its columns: {', '.join(repr(column.name) for column in numeric[:60])}"
    )


def _unit(column: Column, rule: Rule) -> Unit:
    measures = quantity(rule.series)
    assert measures
    unit = rule.unit or column.unit or unit_in_cells(column.cells)
    unit = unit or (find_unit(rule.series) if _as_series(column.name) == rule.series else None)
    if measures in ("count", "state") and not (unit and unit.quantity == "power"):
        return OBVIOUS[measures]
    if unit and unit.quantity == measures:
        return unit
    choices = ", ".join(each.name for each in UNITS if each.quantity == measures)
    if unit:
        raise InputError(f"'{column.name}' is in {unit.name}, which is no unit of {rule.series}")
    if measures in OBVIOUS:
        return OBVIOUS[measures]
    raise InputError(
        f"the unit of '{column.name}' is not stated; give --column "
        f'"{rule.header}={rule.series}:UNIT" with one of {choices}'
    )
