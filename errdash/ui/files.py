"""A file that a visitor gave, and the ways to read it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from errdash.applying.rule import looks_like_rule
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.loading import TEXT_OPTIONS
from errdash.study.study import Source
from errdash.tables.load import load_bytes
from errdash.tables.upload import Sheet, Upload
from errdash.ui.store import STORE

LARGE_BYTES = 20 << 20


@dataclass(frozen=True)
class File:
    name: str  # with its folders, where the browser tells them
    take: Callable[[], bytes]
    is_rule: bool = False

    @classmethod
    def of(cls, name: str, data: bytes) -> "File":
        """It holds the bytes only until they are taken."""
        return cls(name, [data].pop, looks_like_rule(data))

    def upload(self) -> Upload:
        return _parsed(self.take(), self.name, {})

    def source(self, overrides: Mapping[str, str], roles: Roles, truth_file: Upload | None = None) -> Source:
        """Text that another encoding or separator could mend stays, as a question."""
        data = self.take()
        try:
            upload = _parsed(data, self.name, overrides)
        except InputError as problem:
            if problem.option not in TEXT_OPTIONS:
                raise
            unread = unparsed(data, self.name, overrides)
            return Source(unread, truth_file, roles, roles, question=problem.message, option=problem.option)
        if upload.encoding and len(data) <= LARGE_BYTES:
            upload = replace(upload, text=data)
        return Source.read(upload, roles, truth_file)


def _parsed(data: bytes, name: str, overrides: Mapping[str, str]) -> Upload:
    with STORE.reading():
        upload = load_bytes(data, name, *map(overrides.get, TEXT_OPTIONS))
    return replace(upload, path=name) if "/" in name else upload


def unparsed(data: bytes, path: str, overrides: Mapping[str, str]) -> Upload:
    name, checksum = path.rpartition("/")[2], hashlib.sha256(data).hexdigest()
    return Upload(name, name, checksum, {"": Sheet(pd.DataFrame())}, path, None, None, overrides, data)
