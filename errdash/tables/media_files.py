"""Where a path in a table may lead: to uploaded files, or into one folder. Never anywhere else, and never to a URL."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from errdash.data.media import MOST_FILE_BYTES, SUFFIXES, Kind, get_kind_by_suffix

Parts = tuple[str, ...]
Opener = Callable[[], bytes | None]

BYTES_PER_FILE = 600  # its names in the index
_URL = re.compile(r"(?!file:)[a-z][a-z\d+.-]+://", re.IGNORECASE)
_LONGEST_PATH = 1024
_MOST_DEPTH = 8


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def split_path(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", ".", ".."))


class FileSet:
    """Uploaded pictures and sounds, by their paths."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = {split_path(path): content for path, content in files.items()}
        self.nbytes = sum(map(len, files.values())) + BYTES_PER_FILE * len(files)
        self.folders = {folder for parts in self.files for folder in parts[:-1]}
        self.by_name: dict[str, list[Parts]] = defaultdict(list)
        for parts in self.files:
            self.by_name[parts[-1].casefold()].append(parts)

    def count_kinds(self) -> dict[Kind, int]:
        kinds = [get_kind_by_suffix(parts[-1]) for parts in self.files]
        return {kind: kinds.count(kind) for kind in SUFFIXES if kind in kinds}


class PathReader:
    """Reads the files that one column names.

    A path may come from another machine, so it may lose leading folders; but none that tells the column's paths apart,
    and none that is here too. Otherwise a missing dog/1.png would be shown as cat/1.png.
    """

    def __init__(self, kind: Kind, column: pd.Series, uploads: Sequence[FileSet], folders: Sequence[Path]) -> None:
        """The `folders` are resolved already."""
        self._kind, self._column, self._uploads, self._folders = kind, column, uploads, folders

    def __call__(self, cell: Any) -> bytes | None:
        read = self.find(cell)
        return read() if read else None

    def find(self, cell: Any) -> Opener | None:
        """Return what reads the cell's file, or None if there is none. An id finds the file that is named after it."""
        if pd.isna(cell):
            return None
        text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        if is_url(text) or len(text) > _LONGEST_PATH or not split_path(text):
            return None
        for suffix in [""] if get_kind_by_suffix(text) else SUFFIXES[self._kind]:
            if found := self._find_uploaded(split_path(text + suffix)) or self._find_on_disk(text + suffix):
                return found
        return None

    @cached_property
    def _depth(self) -> int:
        """How many parts, from the end, it takes to tell the column's paths apart."""
        paths = self._column.dropna().drop_duplicates().astype("string[pyarrow]").str.replace("\\", "/", regex=False)
        distinct = paths.nunique()
        for depth in range(1, _MOST_DEPTH):
            ends = paths.str.replace(rf"^.*/((?:[^/]*/){{{depth - 1}}}[^/]*)$", r"\1", regex=True)
            if ends.nunique() == distinct:
                return depth
        return _MOST_DEPTH

    def _find_uploaded(self, parts: Parts) -> Opener | None:
        matches = [
            (_count_shared_parts(parts, candidate), candidate[-1] == parts[-1], len(candidate) == len(parts), content)
            for upload in self._uploads
            for candidate in upload.by_name.get(parts[-1].casefold(), ())
            if (content := upload.files[candidate])
        ]
        if not matches:
            return None
        best = max(match[:-1] for match in matches)
        contents = {match[-1] for match in matches if match[:-1] == best}
        shared = best[0]
        if shared < len(parts):
            lost_folder = parts[-shared - 1]
            if shared < self._depth or any(lost_folder in upload.folders for upload in self._uploads):
                return None
        return partial(bytes, contents.pop()) if len(contents) == 1 else None

    def _find_on_disk(self, text: str) -> Opener | None:
        parts = split_path(text)
        for folder in self._folders:
            if path := _resolve_within(folder, text.replace("\\", "/").removeprefix("file://"), Path.is_file):
                return partial(_read_file, path)
            for start in range(len(parts)):
                path = _resolve_within(folder, "/".join(parts[start:]), Path.is_file)
                if path and (start == 0 or len(parts) - start >= self._depth):
                    return partial(_read_file, path)
                if start == len(parts) - 2 and _resolve_within(folder, parts[start], Path.is_dir):
                    break
        return None


def _count_shared_parts(first: Parts, second: Parts) -> int:
    """Count from the end. The files' own names are known to match."""
    shared = 1
    while shared < min(len(first), len(second)) and first[-shared - 1] == second[-shared - 1]:
        shared += 1
    return shared


def _resolve_within(folder: Path, text: str, is_wanted: Callable[[Path], bool]) -> Path | None:
    """Return the path with every link followed, unless that leaves the folder."""
    path = folder / text
    if not path.is_relative_to(folder):  # not even looked at: on Windows, that would contact a \\server
        return None
    try:
        path = path.resolve(strict=True)
        return path if path.is_relative_to(folder) and is_wanted(path) else None
    except (OSError, ValueError, RuntimeError):  # missing, no possible name, or a loop of links
        return None


def _read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.stat().st_size <= MOST_FILE_BYTES else None
    except OSError:
        return None
