"""All that a project's database says, at one moment."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from errdash.problems import InputError
from errdash.projects.database import describe_damage
from errdash.projects.records import SourceRecord, UploadRecord
from errdash.wording import quote_list, quoted


@dataclass(frozen=True)
class StoredVersion:
    name: str
    added: datetime  # in UTC
    note: str
    source: SourceRecord

    @property
    def file_names(self) -> list[str]:
        return [upload.name for upload in self.source.uploads]


@dataclass(frozen=True)
class Contents:
    versions: tuple[StoredVersion, ...] = ()  # oldest first
    attachments: Mapping[int, UploadRecord] = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def digests(self) -> set[str]:
        uploads = [upload for version in self.versions for upload in version.source.uploads]
        return {digest for upload in (*uploads, *self.attachments.values()) for digest in upload.digests}

    def find_version(self, name: str) -> StoredVersion:
        by_name = {version.name: version for version in self.versions}
        if name not in by_name:
            remedy = f"It has {quote_list(list(by_name)[::-1], 10)}." if by_name else "Add a file."
            raise InputError(f"The project has no version {quoted(name)}. {remedy}")
        return by_name[name]

    def find_same(self, record: SourceRecord) -> StoredVersion | None:
        return next((version for version in self.versions if version.source.tables == record.tables), None)


def read_contents(db: sqlite3.Connection, folder: Path) -> Contents:
    try:
        versions = tuple(
            StoredVersion(name, datetime.fromisoformat(added), note, SourceRecord.model_validate_json(source))
            for name, added, note, source in db.execute("SELECT name, added, note, source FROM versions ORDER BY id")
        )
        attachments = db.execute("SELECT id, upload FROM attachments ORDER BY id")
        filters = db.execute("SELECT name, conditions FROM filters ORDER BY rowid")
        return Contents(
            versions,
            {number: UploadRecord.model_validate_json(upload) for number, upload in attachments},
            dict(db.execute("SELECT name, value FROM choices ORDER BY rowid")),
            {name: tuple(json.loads(conditions)) for name, conditions in filters},
        )
    except (ValueError, TypeError) as failure:
        raise describe_damage(folder, "a record cannot be read") from failure
