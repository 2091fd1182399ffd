"""Numbers as people and programs write them, parsed a column at a time."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "<na>", "<null>", "nat", "\\n", "missing"}
    | {"?", "-", "--", "–", "—", "."}
    | {"#n/a", "#na", "#nv", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"}
)

# tensor(0.5, device='cuda:0'), np.float32(0.5), [0.5], and Weka's *0.5 for the predicted class.
_WRAPPED = r"^(?:[A-Za-z_][\w.]*\(\[*|\[+|\*)\s*([^\s,\[\]()]+)\s*\]*(?:,\s*[a-z_]+=.*)?\)?$"
_SPACES = "[ \u00a0\u202f\u2009'’]"
_GROUPED = rf"^[-+]?\d{{1,3}}({_SPACES}\d{{3}})+([.,]\d+)?$"
_NUMBER = re.compile(r"[-+−]?((\d[\d.,'’ \u00a0\u202f\u2009]*|[.,]\d+)(e[-+−]?\d+)?|inf|infinity)\s?%?", re.IGNORECASE)
_SURELY_COMMA = re.compile(r"[-+−]?(0?,\d+|[\d.]+,(\d{1,2}|\d{4,})|\d+(\.\d{3})+,\d+)([eE][-+]?\d+)?\s?%?")
_SURELY_POINT = re.compile(r"[-+−]?(0?\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d+(,\d{3})+\.\d+)([eE][-+]?\d+)?\s?%?")
# Leading zeros mark a code, and a float would round a very long one.
_CODE = re.compile(r"0\d+|\d{19,}")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
_SHORT_NUMBER = re.compile(r"\d+(\.\d{1,3})?")


def is_missing(text: str) -> bool:
    return not text or text.casefold() in MISSING_WORDS


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(re.sub(_WRAPPED, r"\1", text.replace("．", "."))))


def is_plain_number_column(cells: list[str]) -> bool:
    """Return whether any parser reads these first cells right. Later codes may differ only as 101 and 0101 do."""
    if not cells or not all(map(_PLAIN_NUMBER.fullmatch, cells[:50])):
        return False
    distinct = set(cells)
    if len(distinct) > max(len(cells) * 0.9, 20) or not all(map(_SHORT_NUMBER.fullmatch, distinct)):
        return True
    are_small_counts = min(map(len, distinct)) <= 2 and "." not in "".join(distinct)
    return are_small_counts or max(map(float, distinct)) <= 1


def uses_decimal_comma(cells: Iterable[str]) -> bool | None:
    """Return None where no cell settles it, as 1,234 and 1.234 do not."""
    commas = points = 0
    for cell in cells:
        commas += bool(_SURELY_COMMA.fullmatch(cell))
        points += bool(_SURELY_POINT.fullmatch(cell))
    return None if commas == points == 0 else commas > points


def blank_missing_words(text: pa.Array) -> pa.Array:
    missing = pc.is_in(pc.utf8_lower(text), pa.array(["", *MISSING_WORDS], text.type))
    return pc.if_else(missing, pa.scalar(None, text.type), text)


def parse_numbers(text: pa.Array, sample: list[str], decimal_comma: bool) -> pa.Array | None:
    """Return the column as integers or floats, or None if it holds anything else. `decimal_comma` is the file's."""
    sample = [cell for cell in sample if not is_missing(cell)]
    if not all(is_number(cell) and not _CODE.fullmatch(cell) for cell in sample):
        return None
    text = blank_missing_words(text)
    if text.null_count == len(text):
        return None
    column_habit = uses_decimal_comma(sample)
    comma = decimal_comma if column_habit is None else column_habit
    plain = None if comma else _cast_to_number(text)
    numbers = plain if plain is not None else _cast_to_number(_normalize_spelling(text, comma))
    may_be_rounded = numbers is not None and numbers.type == pa.float64() and all(map(str.isdecimal, sample))
    return None if may_be_rounded and pc.any(pc.match_substring_regex(text, r"^\d{19,}$")).as_py() else numbers


def are_codes(spellings: pa.Array, numbers: pa.Array, rows: int) -> bool:
    """Return whether distinct codes would become one number, as 0101 and 101 or 250.1 and 250.10 would.

    1 and 1.0 are one label. Values that seldom repeat, can be negative or stay within 0 and 1 are measurements.
    """
    if len(spellings) > max(rows / 2, 20) or len(numbers.unique()) == len(spellings):
        return False
    low, high = (value.as_py() for value in pc.min_max(numbers).values())
    is_code = pc.match_substring_regex(spellings, r"^\d+(\.\d*[1-9]\d*)?$")
    return bool(
        low >= 0 and high > 1 and len(numbers.filter(is_code).unique()) < len(spellings.filter(is_code).unique())
    )


def _normalize_spelling(text: pa.Array, decimal_comma: bool) -> pa.Array:
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits
    text = pc.replace_substring(pc.replace_substring_regex(text, _WRAPPED, r"\1"), "−", "-")
    text = _drop_where(text, _GROUPED, _SPACES)
    if decimal_comma:
        text = _drop_where(text, r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$", r"\.")
    else:
        text = _drop_where(text, r"^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$", ",")
    text = pc.replace_substring_regex(pc.replace_substring(text, ",", "."), r"^\+", "")
    # An exponent, not a division, so that 91.5% is the very same float as 0.915.
    return pc.replace_substring_regex(text, "[ \u00a0\u202f]?%$", "e-2")


def _drop_where(text: pa.Array, shape: str, mark: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, shape), pc.replace_substring_regex(text, mark, ""), text)


def _cast_to_number(text: pa.Array) -> pa.Array | None:
    for kind in (pa.int64(), pa.float64()):
        try:
            text.slice(0, 100).cast(kind)  # a failing cast of a long column is slow
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None
