"""The report that ends a sweep."""

import re
from pathlib import Path

from nitlm.fingerprint import fingerprint
from nitlm.home import home
from nitlm.pipeline.runs import load_study
from nitlm.report import write_report
from nitlm.results import Results
from nitlm.results.frames import scored_sites


def report_path(study: str) -> Path:
    """A name that is not safe as a file's is tidied, and a hash keeps it apart from others."""
    stem = re.sub(r"[^a-z0-9_-]+", "-", study.lower()).strip("-")
    if stem != study:
        stem = f"{stem}-{fingerprint(study)[:6]}".lstrip("-")
    return home() / "reports" / f"{stem}.html"


def report_run(run_id: int) -> Path | None:
    """Report on the run's whole study, unless it has no results."""
    study = load_study(run_id)
    sites = scored_sites()
    sites = sites[sites["study"] == study.name]
    if sites.empty:
        return None
    path = report_path(study.name)
    path.parent.mkdir(exist_ok=True)
    write_report(Results(sites), path)
    return path
