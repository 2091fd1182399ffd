"""Delta, Iceberg and Hudi tables. Only their logs say which Parquet files are current, so they are refused."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from errdash.problems import InputError

# What each keeps in its top folder.
_LOG_FILES = {
    "_delta_log/*": "a Delta table",
    "metadata/[0-9]*.metadata.json*": "an Iceberg table",
    "metadata/v[0-9]*.metadata.json*": "an Iceberg table",
    ".hoodie/*": "a Hudi table",
}
_PROBLEM = (
    "whose Parquet files also hold deleted and overwritten rows. "
    "Export its current rows to another folder, as Parquet or CSV."
)


def refuse_table_among(paths: Iterable[str]) -> None:
    """Raise if the files of a folder or an archive include such a table's log."""
    for path in map(PurePosixPath, paths):
        for pattern, kind in _LOG_FILES.items():
            if path.match(pattern):
                raise InputError(f"This is {kind}, {_PROBLEM}")


def refuse_table_around(files: Iterable[Path]) -> None:
    """Raise if one of these Parquet files lies inside such a table."""
    own_folders = {file.absolute().parent for file in files}
    for folder in {above for own in map(Path.resolve, own_folders) for above in (own, *own.parents)}:
        for pattern, kind in _LOG_FILES.items():
            if any(folder.glob(pattern)):
                raise InputError(f"This is part of {kind} in {folder}, {_PROBLEM}")
