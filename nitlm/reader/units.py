"""Units, and finding them in a header."""

import re
import unicodedata
from typing import NamedTuple

from nitlm.series import Quantity

BTU_KWH = 0.000293071070172
TON_KW = 12_000 * BTU_KWH


class Unit(NamedTuple):
    """`scale * value + shift` is in the series' own unit, or in that times hours if `is_energy`."""

    name: str
    quantity: Quantity
    scale: float = 1
    shift: float = 0
    is_energy: bool = False


def _energy(name: str, kwh: float) -> Unit:
    return Unit(name, "power", kwh, is_energy=True)


_PER_HOUR, _PER_M2 = r"(?:/hr?|_?h|ph)", r"[/_ ]?m\^?-?2"
# Patterns on lower-case text. Where one contains another, it comes first.
_SPELLINGS = {
    rf"wh?{_PER_M2}": Unit("W/m²", "irradiance"),
    rf"kw{_PER_M2}": Unit("kW/m²", "irradiance", 1000),
    rf"mj{_PER_M2}": Unit("MJ/m²", "irradiance", 1e6 / 3600, is_energy=True),
    r"万kwh": _energy("万kWh", 1e4),
    r"万kw": Unit("万kW", "power", 1e4),
    r"kw[ ·]?h(?:rs?)?": _energy("kWh", 1),
    r"mwh": _energy("MWh", 1000),
    r"wh": _energy("Wh", 0.001),
    r"kw": Unit("kW", "power"),
    r"mw": Unit("MW", "power", 1000),
    r"w|watts?": Unit("W", "power", 0.001),
    r"gj": _energy("GJ", 1000 / 3.6),
    r"mj": _energy("MJ", 1 / 3.6),
    r"kj": _energy("kJ", 1 / 3600),
    r"j": _energy("J", 1 / 3.6e6),
    rf"mmbtu{_PER_HOUR}": Unit("MMBtu/h", "power", 1e6 * BTU_KWH),
    rf"kbtu{_PER_HOUR}|mbh": Unit("kBtu/h", "power", 1000 * BTU_KWH),
    rf"btu{_PER_HOUR}": Unit("Btu/h", "power", BTU_KWH),
    r"mmbtu": _energy("MMBtu", 1e6 * BTU_KWH),
    r"kbtu": _energy("kBtu", 1000 * BTU_KWH),
    r"btus?": _energy("Btu", BTU_KWH),
    r"ton[-_ ]?h(?:ou)?r?s?|rth|trh": _energy("ton-h", TON_KW),
    r"tons?|rt|tr": Unit("tons", "power", TON_KW),
    r"(?:° ?|deg(?:rees?)?[ _.]?)?c|celsius": Unit("°C", "temperature"),
    r"(?:° ?|deg(?:rees?)?[ _.]?)?f|fahrenheit": Unit("°F", "temperature", 5 / 9, -160 / 9),
    r"k|kelvin": Unit("K", "temperature", 1, -273.15),
    r"%(?: ?rh)?|rh ?%|pct|percent": Unit("%", "humidity"),
    r"fraction": Unit("fraction", "humidity", 100),
}
UNITS = list(_SPELLINGS.values())
# Series that have only one usual unit.
OBVIOUS: dict[Quantity, Unit] = {
    "humidity": Unit("%", "humidity"),
    "irradiance": Unit("W/m²", "irradiance"),
    "count": Unit("people", "count"),
    "state": Unit("on/off", "state"),
}


def _plain(text: str) -> str:
    # A degree sign is often typed as an ordinal mark, or decoded as a Japanese long vowel.
    marked = re.sub("[º˚ｰ]", "°", text)
    return unicodedata.normalize("NFKC", marked).lower().strip()


def parse_unit(text: str) -> Unit | None:
    return next(
        (unit for form, unit in _SPELLINGS.items() if re.fullmatch(form, _plain(text))), None
    )


def find_unit(header: str) -> Unit | None:
    """The one unit that a header names, with no multiplier or denominator after it.

    A letter or two may as well be a wing or a panel, so it counts only in brackets or as a
    suffix, and only where nothing else names a unit.
    """
    text = _plain(header)
    sure, doubtful = set(), set()
    for form, unit in _SPELLINGS.items():
        for match in re.finditer(rf"(?<![a-z°万])(?:{form})(?![a-z]|[-_]\d)", text):
            before, after = text[: match.start()], text[match.end() :]
            if match[0] not in ("c", "f", "k", "w", "j", "rt", "tr"):
                if re.match(r"/| ?[x×*] ?\d", after) or re.search(r"0{2,}'?s? ?$", before):
                    return None
                sure.add(unit)
                text = text.replace(match[0], " " * len(match[0]))
            elif re.search(r"(_| in )\|$|[(\[{] ?\| ?[)\]}]", f"{before}|{after}"):
                doubtful.add(unit)
    found = sure or doubtful
    return found.pop() if len(found) == 1 else None
