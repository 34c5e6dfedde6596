"""The report's tables as DataFrames, for notebooks."""

from nitlm.results.frames import view
from nitlm.results.scores import Results
from nitlm.results.site import SiteResults

__all__ = ["Results", "SiteResults", "view"]
