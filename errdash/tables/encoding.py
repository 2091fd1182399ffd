"""Text in any encoding to UTF-8."""

import codecs
import re

import chardet
import pyarrow as pa

from errdash.problems import Check, InputError
from errdash.wording import quoted

# Left to weigh every encoding, the detector takes short Western labels for Icelandic Macintosh text.
_USUAL = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "gb18030", "cp949"]
_USUAL += ["big5", *(f"cp{page}" for page in range(1250, 1257))]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str, list[Check]]:
    """The text, and the encoding that it was read in."""
    name = encoding or _detected(data)
    try:
        name = codecs.lookup(name).name.removesuffix("-sig")
        text = _checked(data) if name == "utf-8" else data.decode(name).encode()
    except (UnicodeError, pa.ArrowInvalid):
        raise InputError(f"The text is cut short, or it is not {name}. Name its encoding.", "encoding") from None
    except (LookupError, ValueError):
        raise InputError(f"{quoted(name)} is no text encoding. Name one such as utf-8 or cp1250.", "encoding") from None
    finding = f"The text is not UTF-8, and was read as {name}."
    checks = [Check("info", finding, "If letters look wrong, name its encoding.", "encoding")]
    return text.removeprefix(codecs.BOM_UTF8), name, [] if encoding or name.startswith("utf") else checks


def _checked(data: bytes) -> bytes:
    """Valid UTF-8, without the copies that decoding a large file would make."""
    ends = pa.array([0, len(data)], pa.int64()).buffers()[1]
    pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(data)]).validate(full=True)
    return data


def _detected(data: bytes) -> str:
    # Plain letters tell nothing, and the first accent may be far down a long file.
    accent = None if data.isascii() else re.search(rb"[\x80-\xff]", data)
    start = max(0, accent.start() - 2**12) // 4 * 4 if accent else 0
    name = chardet.detect(data[start : start + 2**16], include_encodings=_USUAL)["encoding"]
    if name is None:
        raise InputError("This is not a format that errdash reads. Save it as CSV, Excel, Parquet, JSON or .npz.")
    if name == "utf-16-le" and data[:200:2].count(0) > data[1:200:2].count(0):
        return "utf-16-be"  # digits in the wrong byte order pass for Chinese
    return name if accent or not data or name.lower().startswith("utf") else "utf-8"
