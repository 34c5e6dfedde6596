"""Telling the elevators in a user's model from its other equipment."""

import re
from collections import defaultdict

from nitlm.simulation.idf import Idf
from nitlm.simulation.outputs import key_of

SUBCATEGORY = "elevators"
_ELEVATOR = re.compile(r"elev(ator|_|\b)|escalator|(?<![a-z])lifts?(?![a-z])", re.IGNORECASE)


def mark_elevators(idf: Idf) -> bool:
    """Give elevators an end-use subcategory, and so a meter. Return whether there are any."""
    places, found = _places(idf), False
    for load in idf.objects("ElectricEquipment", "OtherEquipment", "Exterior:FuelEquipment"):
        name = load.Name
        if not load.key.upper().startswith("EXTERIOR"):
            place = key_of(load.Zone_or_ZoneList_or_Space_or_SpaceList_Name)
            name = _without(name, {place, *places[place]})
        if _ELEVATOR.search(f"{name} {load.EndUse_Subcategory}"):
            load.EndUse_Subcategory = SUBCATEGORY
            found = True
    return found


def _places(idf: Idf) -> dict[str, set[str]]:
    """Return the other names of each place: a list's members, a space's zone, a zone's spaces."""
    places = defaultdict(set)
    for space in idf.objects("Space"):
        places[key_of(space.Name)].add(key_of(space.Zone_Name))
        places[key_of(space.Zone_Name)].add(key_of(space.Name))
    for group in idf.objects("ZoneList", "SpaceList"):
        for member in map(key_of, group.obj[2:]):
            places[key_of(group.Name)] |= {member, *places[member]}
    return places


def _without(name: str, places: set[str]) -> str:
    """Take out of a load's name the name of its place, such as "Lift Lobby", however joined."""
    for place in sorted(filter(_ELEVATOR.search, places), key=lambda each: (-len(each), each)):
        words = map(re.escape, re.findall(r"[^\W_]+", place))
        name = re.sub(r"[\W_]*".join(words), " ", name, count=1, flags=re.IGNORECASE)
    return name
