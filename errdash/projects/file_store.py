"""A project's files, each stored once under its SHA-256. Only the holder of the database's write lock changes them."""

import hashlib
import os
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from errdash.files import PROJECT_DATABASE
from errdash.projects.database import FILES, Damaged, explain_failure, transaction

_OWN_NAME = re.compile(r"[0-9a-f]{64}(\.part)?")


def hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_stored(folder: Path, digest: str, content: bytes) -> bool:
    """A damaged copy does not count, so adding the file again mends it."""
    path = folder / FILES / digest
    return path.is_file() and path.read_bytes() == content


def store_file(folder: Path, digest: str, content: bytes) -> None:
    """The file gets its name only once it is whole and on the disk."""
    files = folder / FILES
    files.mkdir(0o700, exist_ok=True)
    part = files / f"{digest}.part"
    part.touch(0o600)
    with part.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    part.replace(files / digest)
    sync_folder(files)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_file(folder: Path, digest: str, name: str) -> bytes:
    path = folder / FILES / digest
    content = path.read_bytes() if path.is_file() else None
    if content is None or hash_content(content) != digest:
        fault = "missing" if content is None else "damaged"
        raise Damaged(f"The project's copy of {name} is {fault} ({path}). Add that file again, or remove it.")
    return content


def delete_unused(folder: Path, used: Container[str]) -> None:
    """This also clears what a killed writer left. Names that errdash never gives are left alone."""
    for path in (folder / FILES).glob("*"):
        if _OWN_NAME.fullmatch(path.name) and path.name not in used:
            path.unlink()


def delete_folder(folder: Path) -> None:
    """Delete the files and the database, and then the folders unless they hold something else."""
    database = folder / PROJECT_DATABASE
    with transaction(folder, writes=True):
        delete_unused(folder, ())
        if os.name == "posix":  # under the lock, so that SQLite refuses a writer who is waiting for it
            database.unlink()
    if os.name != "posix":  # Windows deletes no file that is open
        with explain_failure(folder):
            database.unlink()
    for empty in (folder / FILES, folder):
        with suppress(OSError):
            empty.rmdir()


def measure_folder(folder: Path) -> int:
    """Return the bytes of all files below it, some of which another writer may be deleting."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += Path(parent, name).lstat().st_size
            except FileNotFoundError:
                continue
    return total
