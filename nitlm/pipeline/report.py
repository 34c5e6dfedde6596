"""The report that ends a sweep."""

import gzip
import re
from pathlib import Path
from secrets import token_urlsafe
from uuid import uuid4

from sqlalchemy import select

from nitlm.files import replacing
from nitlm.fingerprint import fingerprint
from nitlm.home import home
from nitlm.pipeline.runs import versions
from nitlm.report import render
from nitlm.results import Results
from nitlm.results.frames import scored_sites
from nitlm.store import tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import insert
from nitlm.study.experiment import MEASURED


def report_path(study: str) -> Path:
    """A name that is not safe as a file's is tidied, and a hash keeps it apart from others."""
    stem = re.sub(r"[^a-z0-9_-]+", "-", study.lower()).strip("-")
    if stem != study:
        stem = f"{stem}-{fingerprint(study)[:6]}".lstrip("-")
    return home() / "reports" / f"{stem}.html"


def publish_report(names: list[str], title: str) -> str | None:
    """Store a report on these sites and the rest of the study `title`, if they have results.

    It goes in the store, where a server or a command on any host can get it. Return its token.
    """
    sites = scored_sites()
    sites = sites[sites.index.isin(names) | (sites["study"] == title)]
    if sites.empty:
        return None
    results = Results(sites)
    # A study's report stands while its results do. A measured site's shows more that may change.
    recipe = uuid4().hex
    if MEASURED not in set(sites["study"]):
        recipe = fingerprint(results.leaderboard.to_csv(), results.failures.to_csv(), versions())
    with reading() as connection:
        token = connection.scalar(
            select(tables.report.c.token).filter_by(study=title, recipe=recipe)
        )
    if token:
        return str(token)
    values = {"gzipped": gzip.compress(render(results).encode(), compresslevel=3), "recipe": recipe}
    with writing() as connection:
        statement = insert(connection, tables.report).values(
            study=title, token=token_urlsafe(), **values
        )
        upsert = statement.on_conflict_do_update(index_elements=["study"], set_=values)
        return str(connection.scalar(upsert.returning(tables.report.c.token)))


def stored_report(**key: str) -> bytes | None:
    """A report's gzipped HTML, by its `study` or its `token`."""
    with reading() as connection:
        found: bytes | None = connection.scalar(select(tables.report.c.gzipped).filter_by(**key))
    return found


def save_report(study: str) -> Path:
    path = report_path(study)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(gzip.decompress(stored_report(study=study) or b""))
    return path
