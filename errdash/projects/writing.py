"""The steps of a change to a project. Each runs within a transaction that writes."""

import json
import secrets
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from errdash.data.conditions import Condition
from errdash.files import PROJECT_DATABASE
from errdash.problems import InputError
from errdash.projects import file_store, settings
from errdash.projects.contents import Contents, read_contents
from errdash.projects.packing import Packer
from errdash.study.study import Source, number_duplicate
from errdash.tables.upload import Upload
from errdash.wording import quoted

LONGEST_NAME, LONGEST_NOTE, LONGEST_CHOICE = 200, 2000, 20_000
MOST_VERSIONS, MOST_FILTERS, MOST_CHOICES = 1000, 100, 200


def check_folder(folder: Path) -> None:
    """Refuse a place that is neither a project nor free for one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a project is a folder. Name a new or an empty folder.")
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if names and PROJECT_DATABASE not in names:
        raise InputError(f"{folder} holds other things, and is no project. Name a new or an empty folder.")


def make_folder(folder: Path) -> None:
    check_folder(folder)
    if folder.parent == settings.get_library_folder():
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)  # it may have been there, empty
    (folder / PROJECT_DATABASE).touch(0o600)  # SQLite gives its journal the same mode
    file_store.sync_folder(folder.parent)


def start_project(db: sqlite3.Connection, name: str) -> None:
    tokens = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    db.execute("INSERT INTO project VALUES (?, ?, ?, 0, ?)", (check_name(name), *tokens, _now()))


def count_change(db: sqlite3.Connection) -> None:
    db.execute("UPDATE project SET revision = revision + 1, changed = ?", (_now(),))


def _now() -> str:
    return datetime.now(UTC).isoformat()


def check_text(text: str, what: str, longest: int) -> str:
    if len(text) > longest:
        raise InputError(f"{what} can have {longest:,} characters at most. Shorten it.")
    return text.encode(errors="replace").decode()  # a file's name can hold half a character


def check_name(name: str) -> str:
    if not name.strip():
        raise InputError("The name is empty. Type one.")
    return check_text(" ".join(name.split()), "A name", LONGEST_NAME)


def name_version(source: Source, contents: Contents, wanted: str | None = None) -> str:
    name = check_name((wanted or source.upload.stem).strip()[: LONGEST_NAME - 10] or "model")  # room for a number
    return number_duplicate(name, [version.name for version in contents.versions])


def insert_version(
    db: sqlite3.Connection,
    folder: Path,
    packer: Packer,
    source: Source,
    *,
    name: str | None = None,
    note: str = "",
    added: datetime | None = None,
) -> tuple[str, bool]:
    """Return the version's name, and whether it is new."""
    contents, record = read_contents(db, folder), packer.pack_source(source, folder)
    if same := contents.find_same(record):
        # Named on the command line again, a file says where its pictures are now.
        if record.upload.media_folder and record.upload.media_folder != same.source.upload.media_folder:
            upload = same.source.upload.model_copy(update={"media_folder": record.upload.media_folder})
            moved = same.source.model_copy(update={"upload": upload, "truth_file": record.truth_file})
            db.execute("UPDATE versions SET source = ? WHERE name = ?", (moved.model_dump_json(), same.name))
        return same.name, False
    if len(contents.versions) >= MOST_VERSIONS:
        raise InputError(f"A project holds {MOST_VERSIONS:,} versions at most. Remove one, or start another project.")
    name, date = name_version(source, contents, name), added.astimezone(UTC).isoformat() if added else _now()
    row = name, date, check_text(note, "A note", LONGEST_NOTE), record.model_dump_json()
    db.execute("INSERT INTO versions (name, added, note, source) VALUES (?, ?, ?, ?)", row)
    return name, True


def insert_attachments(db: sqlite3.Connection, folder: Path, packer: Packer, uploads: Sequence[Upload]) -> None:
    held = {record.media for record in read_contents(db, folder).attachments.values()}
    for record in map(packer.pack_attachment, uploads):
        if record.media not in held:
            held.add(record.media)
            db.execute("INSERT INTO attachments (upload) VALUES (?)", (record.model_dump_json(),))


def refuse_several_files(options: Mapping[str, object]) -> None:
    """A version is one file, so it cannot have its tuning rows or its runs in others."""
    if options.get("choose_on_file") is not None:
        remedy = "Put those rows into the same file, and choose on a column."
        raise InputError(f"In a project each file is a version, so none can be chosen on. {remedy}", "choose_on")
    if options.get("run_pattern") is not None:
        remedy = "Put a version's runs into one file, with a column that tells them apart."
        raise InputError(f"In a project each file is a version, and not a run. {remedy}", "run")


def update_choices(db: sqlite3.Connection, changes: Mapping[str, str | None]) -> None:
    refuse_several_files(changes)
    for name, value in changes.items():
        if value is None:
            db.execute("DELETE FROM choices WHERE name = ?", (name,))
        else:
            row = check_name(name), check_text(value, f"The choice {quoted(name)}", LONGEST_CHOICE)
            db.execute(
                "INSERT INTO choices VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2", row
            )
    if db.execute("SELECT count(*) FROM choices").fetchone()[0] > MOST_CHOICES:
        raise InputError(f"A project holds {MOST_CHOICES} choices at most. Undo some.")


def save_filter(db: sqlite3.Connection, name: str, conditions: Sequence[str]) -> None:
    if not [Condition.parse(text) for text in conditions]:
        raise InputError("The filter has no condition. Set one first.")
    row = check_name(name), check_text(json.dumps(list(conditions)), "A filter", LONGEST_CHOICE)
    db.execute("INSERT INTO filters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET conditions = ?2", row)
    if db.execute("SELECT count(*) FROM filters").fetchone()[0] > MOST_FILTERS:
        raise InputError(f"A project holds {MOST_FILTERS} named filters at most. Remove one.")


def store_files(db: sqlite3.Connection, folder: Path, packer: Packer) -> None:
    """Put the files on the disk, before the rows that name them are committed."""
    used = read_contents(db, folder).digests
    missing = {
        digest: content
        for digest, content in packer.contents.items()
        if digest in used and not file_store.is_stored(folder, digest, content)
    }
    _check_room(folder, sum(map(len, missing.values())))
    for digest, content in missing.items():
        file_store.store_file(folder, digest, content)


def _check_room(folder: Path, needed: int) -> None:
    limit, library = settings.get_disk_limit(), settings.get_library_folder()
    if limit is None or not needed:
        return
    free = limit - file_store.measure_folder(library if folder.parent == library else folder)
    if needed > free:
        raise InputError(
            f"There is no room to keep this: it needs {needed / settings.MB:,.1f} MB, and "
            f"{max(free, 0) / settings.MB:,.1f} of {limit / settings.MB:,.0f} MB are free. Nothing was added. "
            f"Remove a version or a project, or have {settings.LIMIT} raised."
        )
