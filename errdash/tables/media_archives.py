"""Zip files of pictures and sounds, which may hold the predictions too."""

import io
import zipfile
from pathlib import Path
from typing import IO

from errdash.data.media import MOST_FILE_BYTES, get_kind_by_suffix
from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.media_files import BYTES_PER_FILE, split_path

_FEWER = "Keep only the pictures and sounds that the predictions name, or make them smaller"


def is_media_file(path: str) -> bool:
    """The copies that macOS leaves in a zip are none."""
    return get_kind_by_suffix(path) is not None and not any(part[0] == "." for part in split_path(path))


def list_media_archive(source: Path | IO[bytes]) -> list[str]:
    """Return the members of a zip that holds pictures or sounds, and nothing for any other file."""
    try:
        with zipfile.ZipFile(source) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):  # the reader says what is wrong
        return []
    is_document = "content.xml" in names or "[Content_Types].xml" in names  # a workbook may have a logo
    return names if any(map(is_media_file, names)) and not is_document else []


def unpack_members(data: bytes, names: list[str]) -> dict[str, bytes]:
    """Return these members, less any picture or sound that is too large to show."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [archive.getinfo(name) for name in names]
        members = [
            entry for entry in members if entry.file_size <= MOST_FILE_BYTES or not is_media_file(entry.filename)
        ]
        if any(entry.flag_bits & 1 for entry in members):
            raise InputError("The archive has a password. Unpack it, and load the folder.")
        size = sum(entry.file_size + BYTES_PER_FILE for entry in members)
        if size > limits.MAX_UNPACKED_BYTES:
            limit = f"{limits.MAX_UNPACKED_BYTES / 2**20:,.0f} MB"
            raise InputError(f"Unpacked, the archive is larger than the limit of {limit}. {_FEWER}.")
        limits.claim(size, _FEWER)
        contents = {}
        for entry in members:
            with archive.open(entry) as member:
                contents[entry.filename] = member.read(entry.file_size)  # and no more, whatever it unpacks to
        return contents
