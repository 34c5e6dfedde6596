"""Public holidays, which count as weekend days everywhere."""

from collections.abc import Iterable
from datetime import date

import holidays


def public_holidays(country: str | None, years: Iterable[int]) -> frozenset[date]:
    """The holidays of an ISO 3166 country; none where the country is not given."""
    if country is None:
        return frozenset()
    return frozenset(holidays.country_holidays(country, years=years))


def countries() -> list[str]:
    """The two-letter codes of the countries whose holidays are known."""
    return list(holidays.list_supported_countries(include_aliases=False))
