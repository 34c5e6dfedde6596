"""The report that ends a run. It shows that run's sites and results, and nothing else."""

import gzip
import re
from pathlib import Path
from secrets import token_urlsafe

from nitlm.fingerprint import fingerprint
from nitlm.home import home
from nitlm.output import REPORT, replacing
from nitlm.pipeline.runs import versions
from nitlm.report import render
from nitlm.results import Results
from nitlm.store import reports, run_records, sites
from nitlm.store.database import reading, writing
from nitlm.study.experiment import MEASURED


def publish_report(run_id: int) -> str | None:
    """Store the run's report, if it has anything to show, and return the token of its link.

    It goes in the store, where a server or a command on any host can get it.
    """
    results = Results.of_run(run_id)
    if results.sites.empty:
        return None
    # A sweep that changes nothing keeps its report. A measured site's shows more that may change.
    recipe = fingerprint(
        results.leaderboard.to_csv(),
        results.failures.to_csv(),
        versions(),
        run_id if MEASURED in set(results.sites["study"]) else None,
    )
    with writing() as connection:
        if found := reports.find(connection, recipe=recipe):
            token = str(found.token)
        else:
            study, token = results.runs["study"][run_id], token_urlsafe()
            reports.add(connection, token=token, study=study, run_id=run_id, recipe=recipe)
    stored_report(token)
    return token


def stored_report(token: str) -> bytes | None:
    """A report's gzipped HTML. One that was emptied is made again from what is left of its run."""
    while True:
        with reading() as connection:
            row = reports.find(connection, token=token)
            if row is None or row.gzipped is not None or row.run_id is None:
                return None if row is None else row.gzipped
            shown = run_records.site_names(connection, row.run_id)
        results = Results.of_run(row.run_id)
        if results.sites.empty:
            return None
        gzipped = gzip.compress(render(results).encode(), compresslevel=3)
        with writing() as connection:
            # A site may have been removed while the report was being drawn.
            if run_records.site_names(connection, row.run_id, lock=True) == shown:
                reports.fill(connection, token, gzipped)


def report_path(study: str, run_id: int | None = None) -> Path:
    """The file of a run's report, or with no run, of the study's latest.

    A name that is not safe as a file's is tidied, and a hash keeps it apart from others.
    """
    stem = re.sub(r"[^a-z0-9_-]+", "-", study.lower()).strip("-")
    if stem != study:
        stem = f"{stem}-{fingerprint(study)[:6]}".lstrip("-")
    return home() / "reports" / f"{stem}{f'.run-{run_id}' if run_id else ''}.html"


def save_report(run_id: int) -> Path | None:
    """Write a sweep's report into the home folder, and return the file that is its alone."""
    if (token := publish_report(run_id)) is None:
        return None
    with reading() as connection:
        row = reports.find(connection, token=token)
    assert row
    path = report_path(row.study, row.run_id)
    path.parent.mkdir(exist_ok=True)
    _write(token, path, report_path(row.study))
    return path


def remove_site(name: str) -> None:
    """Delete a site, and take it out of every stored report and of the files of those."""
    with writing() as connection:
        stored = sites.get(connection, name, lock=True)
        emptied = reports.empty_those_of(connection, stored.id)
        sites.remove(connection, stored)
        studies = {stored.study, *(row.study for row in emptied)}
        latest = {study: reports.find(connection, study=study) for study in studies}
    files = {report_path(row.study, row.run_id): row.token for row in emptied}
    files |= {report_path(study): row and row.token for study, row in latest.items()}
    for path, token in files.items():
        if path.is_file() and REPORT.is_ours(path):
            path.unlink()
            if token:
                _write(token, path)


def _write(token: str, *paths: Path) -> None:
    if gzipped := stored_report(token):
        html = gzip.decompress(gzipped)
        for path in paths:
            with replacing(path, REPORT) as draft:
                draft.write_bytes(html)
