"""Bytes, text, paths and DataFrames to an Upload. The content tells the format, whatever the name says."""

import codecs
import csv
import hashlib
import io
import lzma
import re
import secrets
import sys
import tarfile
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from errdash.problems import Check, InputError
from errdash.tables import arrays, columnar, delimited, dialect, grid, json_text, limits, logs, versioned
from errdash.tables.logs import inspect_ai
from errdash.tables.media_archives import is_media_file, list_media_archive, unpack_members
from errdash.tables.media_files import FileSet
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list, quoted

if sys.version_info >= (3, 14):
    from zipfile import BadZipFile, ZipFile
else:
    from backports.zstd.zipfile import BadZipFile, ZipFile  # inspect_ai packs its logs with zstd

_SUFFIXES = re.compile(
    r"(\.(snappy\.|zstd\.)?(csv|tsv|tab|txt|dat|psv|xls[xmb]?|ods|parquet|pq|feather|arrow|ipc|json|jsonl|ndjson|np[yz]"
    r"|sas7bdat|xpt|dta|mat|arff|rdata|rda|rds|eval))?(\.tar)?(\.(gz|tgz|bz2|xz|zst|lz4|zip))?$",
    re.IGNORECASE,
)
_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd", rb"\x04\x22\x4d\x18": "lz4"}
# A workspace, or one object and the version of its format: in R's usual order of bytes, in the machine's, or as text.
_R_START = re.compile(rb"RD[XBA][23]\n[XBA]\r?\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n(\d{6}\r?\n){2}")
_PIECE_BYTES = 2**22
_MAX_WRAPPERS = 3
# Left to weigh every encoding, chardet takes short Western labels for Icelandic Macintosh text.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "gb18030", "cp949"]
_ENCODINGS += ["big5", *(f"cp{page}" for page in range(1250, 1257))]
_DAMAGE = (
    *(ValueError, EOFError, OSError, KeyError, NotImplementedError, RecursionError, SyntaxError, tokenize.TokenError),
    *(zlib.error, lzma.LZMAError, BadZipFile, zipfile.BadZipFile, tarfile.TarError, pa.ArrowException),
)
_UNKNOWN_FORMAT = (
    "This is not a format that errdash reads. Save it as CSV, Excel, Parquet, JSON or .npz. "
    "If it is text, name its encoding."
)
_PICKLE = (
    "This is a pickle or a PyTorch file, which can run code when it is opened. "
    "Save the arrays with numpy.savez, or the table as CSV or Parquet."
)


def load_bytes(data: bytes, name: str, encoding: str | None = None, separator: str | None = None) -> Upload:
    name = re.split(r"[/\\]", name)[-1]
    with report_read_errors(name), ThreadPoolExecutor(1) as beside_reading:
        limits.check_bytes(len(data), limits.MAX_BYTES)
        limits.claim(len(data))
        digest = beside_reading.submit(hashlib.sha256, data)
        upload = Upload(name, strip_suffixes(name), "", {})
        if data.startswith(b"PK") and (members := list_media_archive(io.BytesIO(data))):
            media, data = _split_bundle(data, members)
            upload = replace(upload, files=(media,))
        contents = _read_tables(data)
        if isinstance(contents, bytes):
            upload = _read_text(contents, upload, encoding, separator)
        else:
            upload = replace(upload, tables=contents)
        upload = replace(upload, checksum=digest.result().hexdigest(), tables=logs.restore_log(upload.tables))
    pa.default_memory_pool().release_unused()
    return upload


def is_table_file(path: str) -> bool:
    """Return whether a file that lies among pictures or sounds is to be read as predictions."""
    is_about_them = re.match(r"(?i)readme|licen[cs]e|copying", PurePosixPath(path).name)
    return is_data_file(path) and strip_suffixes(path) != path and not is_about_them


def _split_bundle(data: bytes, members: list[str]) -> tuple[FileSet, bytes]:
    """Return a zip's pictures and sounds, and its one table."""
    tables = list(filter(is_table_file, members))
    if not tables:
        raise InputError("The archive holds pictures or sounds, but no table. Load it beside the predictions.")
    table = _find_only_file(tables)
    contents = unpack_members(data, [table, *filter(is_media_file, members)])
    table_data = contents.pop(table)
    return FileSet(contents), table_data


def load_media(files: Mapping[str, bytes], name: str) -> Upload:
    """Return pictures and sounds as an upload that has no table."""
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.encode(errors="replace"))
        digest.update(files[path])
    return Upload(name, name, digest.hexdigest(), {}, files=(FileSet(files),))


def load_media_archive(path: Path) -> FileSet | None:
    """Return the contents of a zip of nothing but pictures and sounds, or None for any other file."""
    members = list_media_archive(path) if path.suffix.lower() == ".zip" else []
    if not members or any(map(is_table_file, members)):
        return None
    if path.stat().st_size > limits.MAX_BYTES:
        raise InputError(f"{path.name}: The archive is too large to hold in memory. Name its folder.", "media_root")
    with report_read_errors(path.name):
        return FileSet(unpack_members(path.read_bytes(), list(filter(is_media_file, members))))


def load_text(text: str, name: str = "pasted", encoding: str | None = None, separator: str | None = None) -> Upload:
    return load_bytes(text.encode(errors="replace"), name, "utf-8", separator)


def load_frame(frame: pd.DataFrame, name: str = "model") -> Upload:
    with report_read_errors(name):
        tables = logs.restore_log({"": columnar.sheet_from_frame(frame)})
    return Upload(name, name, f"frame-{secrets.token_hex(16)}", tables)


def load_path(path: str | PathLike[str], encoding: str | None = None, separator: str | None = None) -> Upload:
    """Load a file, or a folder of Parquet parts."""
    path = Path(path)
    try:
        if path.is_dir():
            return _load_folder(path)
        limits.check_bytes(path.stat().st_size, limits.MAX_BYTES, f"{path.name}: The file")
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    upload = load_bytes(data, path.name, encoding, separator)
    return replace(upload, path=str(path), original_path=path.absolute())


def _load_folder(folder: Path) -> Upload:
    name = folder.resolve().name
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    digest = hashlib.sha256()

    def read_part(part: str) -> bytes:
        data = files[part].read_bytes()
        digest.update(part.encode(errors="replace"))
        digest.update(data)
        return data

    with report_read_errors(name):
        parts = find_parquet_parts(files, lambda part: files[part].open("rb"))
        if not parts:
            raise InputError("The folder holds no .parquet files. Name a file, or a folder of Parquet parts.")
        limits.check_bytes(sum(files[part].stat().st_size for part in parts), limits.MAX_BYTES, "The folder")
        sheet = columnar.read_parquet_parts(parts, read_part)
    pa.default_memory_pool().release_unused()
    return Upload(name, strip_suffixes(name), digest.hexdigest(), {"": sheet}, str(folder))


def find_parquet_parts(paths: Collection[str], open_path: Callable[[str], IO[bytes]]) -> list[str]:
    """Return the paths that are Parquet files. Hive and Athena give theirs no suffix."""
    versioned.refuse_table_among(paths)

    def is_parquet(path: str) -> bool:
        with open_path(path) as file:
            return path.endswith(".parquet") or file.read(4) == b"PAR1"

    return [path for path in sorted(paths) if is_data_file(path) and is_parquet(path)]


def is_data_file(path: str) -> bool:
    """Return False for folders, and for the markers and checksums that Spark and macOS leave beside the data."""
    return not path.endswith("/") and not any(part[0] in "._" for part in PurePosixPath(path).parts)


def strip_suffixes(name: str) -> str:
    return _SUFFIXES.sub("", name, count=1) or name


@contextmanager
def report_read_errors(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an InputError that names the file."""
    try:
        yield
    except InputError as problem:
        raise InputError(f"{name}: {problem.message}", problem.option) from None
    except MemoryError:
        raise InputError(f"{name}: There is not enough memory to read it. Keep only the columns you need.") from None
    except csv.Error as error:
        raise InputError(f"{name}: The text cannot be split into cells ({error}). Check its quotation marks.") from None
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(f"{name}: The file is damaged or cut short ({cause}). Copy or export it again.") from error


def _read_tables(data: bytes) -> dict[str, Sheet] | bytes:
    """Return the tables in a binary format, or else the unpacked bytes, which can only be text."""
    for _ in range(_MAX_WRAPPERS + 1):
        if (contents := _decompress(data)) is not None:
            data = contents
        elif data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = ZipFile(io.BytesIO(data))
            if tables := _read_archive(archive, data):
                return tables
            data = archive.read(_find_only_file(archive.namelist()))
        else:
            return _read_binary(data) or data
    raise InputError("The file is packed too many times over. Unpack it, and load the file inside.")


def _read_binary(data: bytes) -> dict[str, Sheet] | None:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return grid.read_workbook(data)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return {"": columnar.read_parquet(data)}
    if data.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return {"": columnar.read_feather(data)}
    if data.startswith((b"\0" * 12 + b"\xc2\xea\x81\x60", b"HEADER RECORD*******")):
        return {"": columnar.read_sas(data)}
    if re.match(rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0", data):
        return {"": columnar.read_stata(data)}
    if data.startswith(b"\x93NUMPY"):
        return {"": arrays.read_npy(data)}
    if data.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")):
        return arrays.read_matlab(data)
    if _R_START.match(data):
        from errdash.tables import r_data  # rdata is slow to import

        return r_data.read_r(data)
    if re.match(rb"\x80[\x02-\x05]", data):
        raise InputError(_PICKLE)
    return None


def _read_archive(archive: ZipFile, data: bytes) -> dict[str, Sheet] | None:
    """Return the tables of a format that is built on zip, or None for a zip that only wraps a file."""
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError("The archive has a password. Unpack it, and load the file inside.")
    names, size = archive.namelist(), sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(size)
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return grid.read_workbook(data)
    if names and all(name.endswith(".npy") for name in names):
        return arrays.read_npz(data)
    if any(name.endswith(".pkl") for name in names):
        raise InputError(_PICKLE)
    if inspect_ai.is_archive(names):
        return inspect_ai.read_archive({name: archive.getinfo(name).file_size for name in names}, archive.read)
    limits.claim(size)
    parts = find_parquet_parts(names, archive.open)
    if parts and all(re.search(r"(^|/)(part[-_.]|data_|[^/.]+$)[^/]*$", part) for part in parts):
        return {"": columnar.read_parquet_parts(parts, archive.read)}
    return None


def _decompress(data: bytes) -> bytes | None:
    """Return the contents, or None if the data are neither compressed nor a tar archive."""
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            member = archive.getmember(_find_only_file([member.name for member in archive if member.isfile()]))
            return _read_within_limit(lambda: archive.extractfile(member), member.size)
    if data.startswith(b"\xfd7zXZ"):
        return _read_within_limit(lambda: lzma.open(io.BytesIO(data)), len(data))
    codec = next((codec for magic, codec in _CODECS.items() if re.match(magic, data)), None)
    return _read_within_limit(lambda: pa.input_stream(pa.py_buffer(data), codec), len(data)) if codec else None


def _read_within_limit(open_stream: Callable[[], Any], packed_size: int) -> bytes:
    """Data that grow far more than real tables do are measured, without being kept, before they are read."""
    contents: io.BytesIO | None = io.BytesIO()
    size = 0
    with open_stream() as stream:
        while piece := stream.read(_PIECE_BYTES):
            size += len(piece)
            limits.check_unpacked(size)
            if contents is None or size > 30 * packed_size + 16 * _PIECE_BYTES:
                contents = None
            else:
                limits.claim(len(piece))
                contents.write(piece)
    return _read_within_limit(open_stream, size) if contents is None else contents.getvalue()


def _find_only_file(paths: list[str]) -> str:
    files = list(filter(is_data_file, paths))
    if len(files) != 1:
        contents = f"{len(files)} files ({quote_list(files)})" if files else "no file"
        raise InputError(f"The archive holds {contents}. Unpack it, and load the files that you need.")
    return files[0]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str, list[Check]]:
    """Return the text in UTF-8, the encoding that it was read in, and a note if that is a guessed code page."""
    name = encoding or _detect_encoding(data)
    try:
        name = codecs.lookup(name).name.removesuffix("-sig")
        text = data if name == "utf-8" else data.decode(name).encode()
        if not text.isascii():  # validated by Arrow, since decoding can take four times the memory
            pa.scalar(text, pa.large_binary()).cast(pa.large_string())
    except (UnicodeError, pa.ArrowInvalid):
        raise InputError(f"The text is cut short, or it is not {name}. Name its encoding.", "encoding") from None
    except (LookupError, ValueError):
        raise InputError(f"{quoted(name)} is no text encoding. Name one such as utf-8 or cp1250.", "encoding") from None
    finding = f"The text is not UTF-8, and was read as {name}."
    note = Check("info", finding, "If letters look wrong, name its encoding.", "encoding")
    return text.removeprefix(codecs.BOM_UTF8), name, [] if encoding or name.startswith("utf") else [note]


def _detect_encoding(data: bytes) -> str:
    # Without a byte-order mark, chardet takes digits in UTF-16 for Chinese or for binary data.
    if utf16 := re.match(rb"(\0[^\0]){4}|([^\0]\0){4}", data):
        return "utf-16-be" if utf16[1] else "utf-16-le"
    # Plain letters tell nothing, and the first accent may be far down a long file.
    accent = None if data.isascii() else re.search(rb"[\x80-\xff]", data)
    start = max(0, accent.start() - 64) // 4 * 4 if accent else 0
    # To chardet, control characters or a start such as BM mean binary data. Zero bytes are the surer sign.
    sample = data[start : start + 2**16]
    if b"\0" not in sample and b"\n" in sample:
        if accent is None:
            return "utf-8"
        sample = b" " + re.sub(rb"[\x01-\x08\x0e-\x1f]", b" ", sample)

    import chardet  # slow to import, and to start

    name = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if name is None:
        raise InputError(_UNKNOWN_FORMAT, "encoding")
    return name if accent or name.lower().startswith("utf") else "utf-8"


def _read_text(data: bytes, upload: Upload, encoding: str | None, separator: str | None) -> Upload:
    """Return the upload with its tables, and with how they were read."""
    overrides = {option: value for option, value in (("encoding", encoding), ("separator", separator)) if value}
    text, encoding, checks = to_utf8(data, encoding)
    upload = replace(upload, encoding=encoding, overrides=overrides)
    text = text.removesuffix(b"\x1a").replace(b"\0", b"")  # DOS's end of file, and padding
    if b"\x1b" in text:  # the colours of a terminal
        text = re.sub(rb"\x1b\[[\d;]*m", b"", text)
    if fence := re.match(rb"\s*```\w*\r?\n", text[:100]):  # copied from a chat or a README
        text = text[fence.end() :].rstrip().removesuffix(b"```")
    if re.match(rb"(?:\s*+%[^\n]*+)*+\s*@relation\s", text, re.IGNORECASE):
        return replace(upload, tables={"": columnar.read_arff(text)})
    if re.match(rb"\s*(<!doctype|<html|<\?xml|%PDF|version https://git-lfs)", text[:200], re.IGNORECASE):
        raise InputError("This is a web page, a document or a link to data, not a table. Download or export the table.")
    is_named_json = re.search(r"\.(nd)?jsonl?\b", upload.name, re.IGNORECASE) and re.match(rb"\s*[\[{]", text[:200])
    if is_named_json or (not separator and json_text.looks_like_json(text)):
        return replace(upload, tables=json_text.read_json(text, checks))
    layout = delimited.find_layout(text, separator)
    separator = None if layout.dialect.separator == dialect.NO_SEPARATOR else layout.dialect.separator
    return replace(upload, tables={"": delimited.read_delimited(text, layout, checks)}, separator=separator)
