"""Bytes, text, paths and DataFrames to an Upload. The content tells the format, whatever the name says."""

import hashlib
import json
import lzma
import re
import secrets
import tarfile
import tokenize
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import arrays, columnar, limits, logs, statistical, unpack, workbook
from errdash.tables.delimited import read_delimited
from errdash.tables.encoding import to_utf8
from errdash.tables.json_text import looks_like_json, read_json
from errdash.tables.unpack import zipfile
from errdash.tables.upload import Sheet, Upload

_SUFFIXES = re.compile(
    r"(\.(snappy\.|zstd\.)?(csv|tsv|tab|txt|dat|psv|xls[xmb]?|ods|parquet|pq|feather|arrow|ipc|json|jsonl|ndjson|np[yz]"
    r"|sas7bdat|xpt|dta|mat|arff|eval))?"
    r"(\.tar)?(\.(gz|tgz|bz2|xz|zst|lz4|zip))?$",
    re.IGNORECASE,
)
_DAMAGE = (
    *(ValueError, EOFError, OSError, KeyError, NotImplementedError, RecursionError, SyntaxError, tokenize.TokenError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, pa.ArrowException),
)
_PICKLE = (
    "This is a pickle or a PyTorch file, which can run code when it is opened. "
    "Save the arrays with numpy.savez, or the table as CSV or Parquet."
)


_DELTA = (
    "This is a Delta table, whose Parquet files also hold deleted and overwritten rows. "
    "Export its current rows as Parquet or CSV."
)


@dataclass
class _Text:
    """How text is to be read, and then how it was."""

    encoding: str | None = None
    separator: str | None = None
    was_read: bool = False


def load_bytes(data: bytes, name: str, encoding: str | None = None, separator: str | None = None) -> Upload:
    name = re.split(r"[/\\]", name)[-1]
    with reading_errors(name):
        limits.check_bytes(len(data), limits.MAX_BYTES)
        limits.claim(len(data))
        text = _Text(encoding, separator)
        upload = _upload(name, hashlib.sha256(data).hexdigest(), _parse(data, name, text))
    if not text.was_read:
        return upload
    given = {option: value for option, value in (("encoding", encoding), ("separator", separator)) if value}
    return replace(upload, encoding=text.encoding, separator=text.separator, overrides=given)


def load_text(text: str, name: str = "pasted", encoding: str | None = None, separator: str | None = None) -> Upload:
    return load_bytes(text.encode(errors="replace"), name, "utf-8", separator)


def load_frame(frame: pd.DataFrame, name: str = "model") -> Upload:
    with reading_errors(name):
        return Upload(name, name, f"frame-{secrets.token_hex(16)}", {"": columnar.sheet_from_frame(frame)})


def load_path(path: str | PathLike[str], encoding: str | None = None, separator: str | None = None) -> Upload:
    """A file, or a folder of Parquet parts."""
    path = Path(path)
    try:
        if path.is_dir():
            return replace(_load_folder(path), path=str(path))
        with reading_errors(path.name, catch=()):
            limits.check_bytes(path.stat().st_size, limits.MAX_BYTES)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return replace(load_bytes(data, path.name, encoding, separator), path=str(path))


def _load_folder(folder: Path) -> Upload:
    name = folder.resolve().name
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    digest = hashlib.sha256()

    def parts() -> Iterator[tuple[str, bytes]]:
        for inner, path in paths.items():
            data = path.read_bytes()
            digest.update(inner.encode(errors="replace"))
            digest.update(data)
            yield inner, data

    with reading_errors(name):
        paths = {inner: files[inner] for inner in parquet_parts(files, lambda inner: files[inner].open("rb"))}
        if not paths:
            raise InputError("The folder holds no .parquet files. Name a file, or a folder of Parquet parts.")
        limits.check_bytes(sum(path.stat().st_size for path in paths.values()), limits.MAX_BYTES, "The folder")
        tables = _from_parts(parts())
    return _upload(name, digest.hexdigest(), tables)


def parquet_parts(paths: Collection[str], opened: Callable[[str], IO[bytes]]) -> list[str]:
    """Hive and Athena give their parts no suffix."""
    if any("_delta_log" in PurePosixPath(path).parts for path in paths):
        raise InputError(_DELTA)

    def is_part(path: str) -> bool:
        with opened(path) as file:
            return path.endswith(".parquet") or file.read(4) == b"PAR1"

    return [path for path in sorted(paths) if unpack.is_data_file(path) and is_part(path)]


def _from_parts(parts: Iterable[tuple[str, bytes]]) -> dict[str, Sheet]:
    tables, rows, size = [], 0, 0
    for path, data in parts:
        table = columnar.parquet_table(data)
        rows, size = rows + len(table), size + table.nbytes
        limits.check_shape(rows, table.num_columns)
        limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the folder")
        # A partitioned table keeps some columns only in its folders' names, as in day=3/part-0.parquet.
        for key, equals, value in (part.partition("=") for part in PurePosixPath(path).parent.parts):
            if equals and key not in table.column_names:
                text = "" if value in ("__HIVE_DEFAULT_PARTITION__", "NULL") else unquote(value)
                table = table.append_column(key, pa.repeat(text, len(table)).dictionary_encode())
        tables.append(table)
    return {"": columnar.sheet_from_table(columnar.join_parts(tables))}


def _upload(name: str, checksum: str, tables: dict[str, Sheet]) -> Upload:
    pa.default_memory_pool().release_unused()
    return Upload(name, stem_of(name), checksum, tables)


def stem_of(name: str) -> str:
    return _SUFFIXES.sub("", name, count=1) or name


@contextmanager
def reading_errors(name: str, catch: tuple[type[Exception], ...] = _DAMAGE) -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        raise InputError(f"{name}: {problem.message}", problem.option) from None
    except MemoryError:
        raise InputError(f"{name}: There is not enough memory to read it. Keep only the columns you need.") from None
    except catch as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(f"{name}: The file is damaged or cut short ({cause}). Copy or export it again.") from error


def _parse(data: bytes, name: str, how: _Text, wrappers: int = 0) -> dict[str, Sheet]:
    if wrappers > 3:
        raise InputError("The file is packed too many times over. Unpack it, and load the file inside.")
    if (contents := unpack.decompress(data)) is not None:
        return _parse(contents, name, how, wrappers + 1)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _parse_zip(unpack.open_zip(data), data, name, how, wrappers)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return workbook.read_workbook(data)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return {"": columnar.sheet_from_table(columnar.parquet_table(data))}
    if data.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return {"": columnar.sheet_from_table(columnar.feather_table(data))}
    if data.startswith(b"\x93NUMPY"):
        return {"": arrays.read_npy(data)}
    if re.match(rb"\x80[\x02-\x05]", data):
        raise InputError(_PICKLE)
    if tables := statistical.read_binary(data):
        return tables
    return _parse_text(data, name, how)


def _parse_text(data: bytes, name: str, how: _Text) -> dict[str, Sheet]:
    text, how.encoding, checks = to_utf8(data, how.encoding)
    separator, how.separator, how.was_read = how.separator, None, True
    text = text.removesuffix(b"\x1a")
    if b"\x1b" in text:  # the colours of a terminal
        text = re.sub(rb"\x1b\[[\d;]*m", b"", text)
    if b"\0" in text:  # exports pad cells with NULs
        text = text.replace(b"\0", b"")
    if fenced := re.match(rb"\s*```\w*\r?\n", text[:100]):  # copied from a chat or a README
        text = text[fenced.end() :].rstrip().removesuffix(b"```")
    if statistical.is_arff(text):
        return {"": statistical.read_arff(text)}
    if re.match(rb"\s*(<!doctype|<html|<\?xml|%PDF|version https://git-lfs)", text[:200], re.IGNORECASE):
        raise InputError("This is a web page, a document or a link to data, not a table. Download or export the table.")
    named_json = re.search(r"\.(nd)?jsonl?\b", name, re.IGNORECASE) and re.match(rb"\s*[\[{]", text[:200])
    if named_json or (not separator and looks_like_json(text)):
        return read_json(text, checks)
    sheet, how.separator = read_delimited(text, separator, checks)
    return {"": sheet}


def _parse_zip(archive: zipfile.ZipFile, data: bytes, name: str, how: _Text, wrappers: int) -> dict[str, Sheet]:
    members = archive.namelist()
    if "content.xml" in members or any(member.startswith("xl/") for member in members):
        return workbook.read_workbook(data, archive)
    if members and all(member.endswith(".npy") for member in members):
        return arrays.read_npz(archive)
    if any(member.endswith(".pkl") for member in members):
        raise InputError(_PICKLE)
    if {"header.json", "start.json", "_journal/start.json"} & set(members):
        # A sample that was tried again is written again, and the last counts.
        samples = sorted({member for member in members if re.fullmatch(r"samples/.+\.json", member)})
        return logs.read_inspect(_sample(archive, member) for member in samples)
    limits.claim(sum(member.file_size for member in archive.infolist()))
    parts = parquet_parts(members, archive.open)
    if parts and all(re.search(r"(^|/)(part[-_.]|data_|[^/.]+$)[^/]*$", member) for member in parts):
        return _from_parts((member, archive.read(member)) for member in parts)
    return _parse(unpack.only_member(archive), name, how, wrappers + 1)


def _sample(archive: zipfile.ZipFile, member: str) -> dict[str, object]:
    """Without its transcript, which is most of a log."""
    limits.check_bytes(archive.getinfo(member).file_size, limits.MAX_JSON_BYTES, "A sample")
    return {key: value for key, value in dict(json.loads(archive.read(member))).items() if key in logs.SAMPLE_FIELDS}
