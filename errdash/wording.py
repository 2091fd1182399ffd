"""How numbers and users' names are written, everywhere."""

import math
import unicodedata
from collections.abc import Sequence

MISSING = "–"
LONGEST_NAME = 48
# fmt: off
IN_ASCII = {
    "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "±": "+/-", "×": "x", "²": "^2", "→": "->", "↑": "^", "↓": "v",
    "“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--", "…": "...", "·": "-", "\ufffd": "?",
}
# fmt: on


def percent(share: float | None, decimals: int = 1) -> str:
    """With as many more decimals as it takes not to round to 0% or 100%."""
    if share is None or math.isnan(share):
        return MISSING
    if share in (0, 1):
        return f"{share:.0%}"
    while decimals < 8 and round(abs(share) * 100, decimals) in (0, 100):
        decimals += 1
    return _minus(f"{share:.{decimals}%}")


def plain_percent(share: float) -> str:
    """A share that the user typed, as they would write it."""
    return f"{share * 100:.10g}%"


def number(value: float | None) -> str:
    """Three decimals, or more where a value would lose its digits, or round to 1."""
    if value is None or math.isnan(value):
        return MISSING
    if value == 0:
        return "0"
    if abs(value) < 5e-7:
        return _minus(f"{value:.1e}")
    decimals = 3 if abs(value) >= 0.1 else 4 if abs(value) >= 0.001 else 6
    while decimals < 8 and abs(value) < 1 and round(abs(value), decimals) == 1:
        decimals += 1
    return _minus(f"{value:,.{decimals}f}")


def points(share: float) -> str:
    """A gap between two percentages."""
    return f"{percent(abs(share)).removesuffix('%')} points"


def exact(value: float) -> str:
    """At full precision, in a form that can be typed back."""
    return repr(float(value) + 0.0).removesuffix(".0")


def amount(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 1000 else f"{cost:.4g}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def whole(rows: float) -> str:
    """A number of rows. A small weighted one keeps two digits."""
    return f"{abs(rows):,.0f}" if rows >= 10 or abs(rows) < 1e-9 else f"{rows:.2g}"


def count(many: float, noun: str) -> str:
    return f"{whole(many)} {noun}{'' if many == 1 else 's'}"


def shortened(name: str, longest: int = LONGEST_NAME) -> str:
    """On one line, and cut in the middle, since long names often differ only at the end."""
    name = " ".join(name.split())
    tail = longest // 3
    return name if len(name) <= longest else f"{name[: longest - tail - 1]}…{name[-tail:]}"


def quoted(name: str) -> str:
    return f"“{shortened(name)}”"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else list(names)
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def printable(text: str) -> str:
    """Without control characters, through which a label could drive the terminal."""
    return "".join(c if c == "\n" or unicodedata.category(c) != "Cc" else "\ufffd" for c in text)


def spell_out(error: UnicodeError) -> tuple[str, int]:
    """A codec error handler: our symbols in ASCII, and any other character as its escape, so that names stay apart."""
    assert isinstance(error, UnicodeEncodeError)
    spelled = "".join(IN_ASCII.get(character, character) for character in error.object[error.start : error.end])
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


def _minus(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text
