"""Inboxes: a folder for each site, into which new exports are dropped."""

import hashlib
import os
from pathlib import Path

from sqlalchemy import select

from nitlm.errors import InputError
from nitlm.home import home
from nitlm.measured.importing import import_file
from nitlm.results.frames import all_sites
from nitlm.store import sites, tables
from nitlm.store.database import reading, writing
from nitlm.store.rows import insert
from nitlm.study.experiment import MEASURED

# Hidden files, a spreadsheet's lock files and downloads in progress.
_PASSED_OVER = (".*", "~$*", "*.part", "*.tmp", "*.crdownload", "Thumbs.db", "desktop.ini")


def inbox_root() -> Path:
    return Path(os.environ.get("NITLM_INBOX") or home() / "inbox").expanduser()


def weekly_sites() -> list[str]:
    return list(all_sites(tables.site.c.study == MEASURED).index)


def import_inbox(name: str) -> None:
    """Import each file not imported before, oldest first, and leave it where it is.

    A bad file stops no other, and is tried again the next time.
    """
    with reading() as connection:
        site_id = sites.get(connection, name).id
        seen = set(
            connection.scalars(select(tables.inbox_file.c.sha256).filter_by(site_id=site_id))
        )
    # Matched against what exists, so that no site's name can lead outside the inbox.
    files = [
        path for path in inbox_root().glob("*/*") if path.parent.name == name and path.is_file()
    ]
    faults = []
    for path in sorted(files, key=lambda path: (path.stat().st_mtime, path.name)):
        if any(map(path.match, _PASSED_OVER)):
            continue
        try:
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            if sha256 not in seen:
                import_file(path, name)
                with writing() as connection:
                    record = insert(connection, tables.inbox_file).on_conflict_do_nothing()
                    connection.execute(record, {"site_id": site_id, "sha256": sha256})
        except (InputError, OSError) as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))
