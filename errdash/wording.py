"""How numbers and users' names are written, everywhere."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from itertools import islice
from typing import Any

MISSING = "–"
LONGEST_NAME = 48
MOST_DECIMALS = 8
_FIGURE = re.compile(r"\d[\d,]*(?:\.(\d+))?(?:e-\d+)?")
# fmt: off
IN_ASCII = {
    "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "±": "+/-", "×": "x", "²": "^2", "→": "->", "↑": "^", "↓": "v",
    "“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--", "…": "...", "·": "-", "\ufffd": "?",
}
# fmt: on


def percent(share: float | None) -> str:
    """One decimal, and as many more as it takes not to round to 0% or 100%."""
    if share is None or math.isnan(share):
        return MISSING
    if (nearest := round(float(share), MOST_DECIMALS + 2)) in (-1, 0, 1):  # no decimal would show the rest
        return _minus(f"{nearest + 0.0:.0%}")
    share, decimals = round(float(share), 12), 1  # so that 1 - a / n and (n - a) / n fall on the same side of a tie
    while decimals < MOST_DECIMALS and round(abs(share) * 100, decimals) in (0, 100):
        decimals += 1
    return _minus(f"{share:.{decimals}%}")


def span(low: float, high: float, show: Callable[[float], str] = percent) -> str:
    """An interval. Ends that `show` would write alike get as many more decimals as it takes to part them."""
    ends = [show(low), show(high)]
    if ends[0] == ends[1] and (figure := _FIGURE.search(ends[0])):
        scale = 100 if ends[0].endswith(("%", " pts")) else 1
        for decimals in range(len(figure[1] or "") + 1, MOST_DECIMALS + 1):
            finer = [f"{abs(end) * scale:,.{decimals}f}" for end in (low, high)]
            if finer[0] != finer[1]:
                return " to ".join(ends[0][: figure.start()] + digits + ends[0][figure.end() :] for digits in finer)
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)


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
    while decimals < MOST_DECIMALS and abs(value) < 1 and round(abs(value), decimals) == 1:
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
    """A number of rows. A weighted one is rounded, but never to none."""
    return "<1" if 1e-9 <= rows <= 0.5 else f"{abs(rows):,.0f}"


def reads_as_one(rows: float) -> bool:
    return whole(rows) in ("1", "<1")


def count(many: float, noun: str) -> str:
    return f"{whole(many)} {noun}{'' if reads_as_one(many) else 's'}"


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "z", "ch", "sh")) else f"{noun}s"


def word(typed: str) -> str:
    """A word of the user's own, on one line. Raises ValueError for an empty or endless one."""
    if not isinstance(typed, str) or not 0 < len(text := " ".join(typed.split())) <= LONGEST_NAME:
        raise ValueError
    return text


def noun_forms(typed: str | Sequence[str]) -> str:
    """A noun, and after a comma its plural if that is irregular."""
    forms = typed.split(",") if isinstance(typed, str) else typed
    if len(forms) not in (1, 2) or any("," in form for form in forms):
        raise ValueError
    return ",".join(map(word, forms))


def label_names(typed: Any) -> tuple[tuple[str, str], ...]:
    """From a mapping, or texts like "1=fraud,0=genuine". A label may hold "=", as "<=50K" does; a name may not."""
    pairs: list[Any] = []
    for entry in typed.items() if isinstance(typed, Mapping) else [typed] if isinstance(typed, str) else typed:
        if isinstance(entry, str):
            parts = entry.split(",") if all("=" in part for part in entry.split(",")) else [entry]
            pairs += [part.strip().rsplit("=", 1) for part in parts]
        else:
            pairs.append(entry)
    names = {str(label).strip(): word(name) for label, name in pairs}
    if len(set(names.values())) < len(pairs) or "" in names or any("=" in name for name in names.values()):
        raise ValueError
    return tuple(names.items())


def shortened(name: str, longest: int = LONGEST_NAME) -> str:
    """On one line, and cut in the middle, since long names often differ only at the end."""
    name = " ".join(name.split())
    tail = longest // 3
    return name if len(name) <= longest else f"{name[: longest - tail - 1]}…{name[-tail:]}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def quoted(name: str) -> str:
    return f"“{shortened(name)}”"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else list(names)
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def printable(text: str) -> str:
    """Without control characters, through which a label could drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def spell_out(error: UnicodeError) -> tuple[str, int]:
    """A codec error handler: our symbols in ASCII, and any other character as its escape, so that names stay apart."""
    assert isinstance(error, UnicodeEncodeError)
    spelled = "".join(IN_ASCII.get(character, character) for character in error.object[error.start : error.end])
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


def _minus(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text


def quote_list(values: Collection[object], most: int = 6) -> str:
    """Return the first values in quotes, and how many more there are, since there may be millions."""
    shown = [quoted(str(value)) for value in islice(values, most)]
    return listed(shown if len(values) <= most else [*shown, f"{len(values) - most:,} more"], most + 1)


def inflect(values: Sized, singular: str, plural: str) -> str:
    return singular if len(values) == 1 else plural
