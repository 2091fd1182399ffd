"""Compressed files and archives, opened in memory and never past the limit."""

import io
import lzma
import re
import sys
import tarfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.checks import quoted_list

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # inspect_ai packs its logs with zstd

__all__ = ["decompress", "is_data_file", "only_member", "open_zip", "zipfile"]

_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd", rb"\x04\x22\x4d\x18": "lz4"}
_STEP = 2**22


def decompress(data: bytes) -> bytes | None:
    """The contents, or None if the data are neither compressed nor a tar archive."""
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            member = archive.getmember(_only([member.name for member in archive if member.isfile()]))
            return _read_bounded(lambda: archive.extractfile(member), member.size)
    if data.startswith(b"\xfd7zXZ"):
        return _read_bounded(lambda: lzma.open(io.BytesIO(data)), len(data))
    codec = next((codec for magic, codec in _CODECS.items() if re.match(magic, data)), None)
    return _read_bounded(lambda: pa.input_stream(pa.py_buffer(data), codec), len(data)) if codec else None


def _read_bounded(open_stream: Callable[[], Any], packed_size: int) -> bytes:
    """Data that swell far more than real tables do are measured, without being kept, before they are read."""
    contents: io.BytesIO | None = io.BytesIO()
    size = 0
    with open_stream() as stream:
        while piece := stream.read(_STEP):
            size += len(piece)
            limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the file")
            if contents is None or size > 30 * packed_size + 16 * _STEP:
                contents = None
            else:
                limits.claim(len(piece))
                contents.write(piece)
    return _read_bounded(open_stream, size) if contents is None else contents.getvalue()


def open_zip(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError("The archive has a password. Unpack it, and load the file inside.")
    size = sum(member.file_size for member in archive.infolist())
    limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the file")
    return archive


def is_data_file(path: str) -> bool:
    """Not one of the markers and checksums that Spark and macOS leave beside the data."""
    return not path.endswith("/") and not any(part[0] in "._" for part in PurePosixPath(path).parts)


def only_member(archive: zipfile.ZipFile) -> bytes:
    return archive.read(_only(archive.namelist()))


def _only(paths: list[str]) -> str:
    files = list(filter(is_data_file, paths))
    if len(files) != 1:
        held = f"{len(files)} files ({quoted_list(files)})" if files else "no file"
        raise InputError(f"The archive holds {held}. Unpack it, and load the files that you need.")
    return files[0]
