"""Text in any usual encoding to UTF-8."""

import codecs
import re

from errdash.problems import Check, InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_PAGES = [
    "cp1250",
    "cp1251",
    "cp1252",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp932",
    "gb18030",
    "cp949",
    "big5",
]
_NOT_TEXT = "This is not a format that errdash reads. Save it as CSV, Excel, Parquet, JSON or .npz."
_STEP = 2**24


def to_utf8(data: bytes) -> tuple[bytes, list[Check]]:
    head = data[:4096]
    wide = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if wide is None and head.count(0) * 4 > len(head):
        even, odd = head[::2].count(0), head[1::2].count(0)
        wide = "utf-16-le" if odd > 10 * even else "utf-16-be" if even > 10 * odd else None
    if wide:
        try:
            data = data.decode(wide).encode()
        except UnicodeError:
            raise InputError(f"The {wide.upper()} text is cut short or damaged. Save it again as UTF-8.") from None
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if len(re.findall(rb"[\x01-\x08]|\0(?!\0*[\s,;|\"]|\0*$)", data[:4096])) > 1:  # exports pad cells with NULs
        raise InputError(_NOT_TEXT)
    if fenced := re.match(rb"\s*```\w*\r?\n", data[:100]):  # copied from a chat or a README
        data = data[fenced.end() :].rstrip().removesuffix(b"```")
    if data.isascii() or _is_utf8(data):
        return data, []
    name = _code_page(data)
    finding = f"The text is not UTF-8, and was read as {name}."
    return data.decode(name, "replace").encode(), [Check("info", finding, "If letters look wrong, save it as UTF-8.")]


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _STEP):
            decoder.decode(data[start : start + _STEP], final=start + _STEP >= len(data))
    except UnicodeDecodeError:
        return False
    return True


def _code_page(data: bytes) -> str:
    import charset_normalizer  # slow to import, and seldom needed

    first = re.search(rb"[\x80-\xff]", data)
    start = data.rfind(b"\n", 0, first.start() if first else 0) + 1
    sample = b"\n".join(line for line in data[start : start + 2**18].splitlines()[:-1] or [data] if not line.isascii())
    # Accents scattered among plain letters are too little for statistics, and are nearly always Western.
    if not re.search(rb"[\x80-\xff]{3}|[\x81\x8d\x8f\x90\x9d]", sample):
        return "cp1252"
    best = charset_normalizer.from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else "cp1252"
