"""An example's dated versions, as a project would give them, but with nothing written to disk."""

from datetime import UTC, datetime
from functools import cache, partial
from pathlib import PurePath

from errdash.data.conditions import Condition
from errdash.examples import Example, read
from errdash.schema.assignment import Roles
from errdash.study.history import History, Version
from errdash.study.study import Source, Study
from errdash.tables.load import load_bytes


def build_history(example: Example) -> History:
    """Return the versions of an example that has any. No file is read until its version is."""
    versions = tuple(
        Version(PurePath(name).stem, datetime.fromisoformat(day).replace(tzinfo=UTC), note, cache(partial(_read, name)))
        for name, (day, note) in zip(example.files, example.versions, strict=True)
    )
    return History(versions, {name: (Condition.parse(text),) for name, text in example.filters.items()})


def read_study(example: Example) -> Study:
    """Return the example with its two newest versions in view, as a project opens."""
    history = build_history(example)
    return Study(tuple(version.read() for version in history.versions[-2:]), history=history)


def _read(name: str) -> Source:
    return Source.read(load_bytes(read(name), name), Roles())
