"""A table as LaTeX that pdfLaTeX compiles whatever its text, and that fits the page in readable type."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

from errdash.wording import printable

# Widths are in digits. A line of the `article` class holds 69 of them, or 81 in \footnotesize.
WIDEST_PLAIN = 62
WIDEST_SMALL = 79
WIDEST_TEXT = 26  # of a line in a cell
GAP = 2  # between two columns
MOST_LINES = 42  # of a table that floats, and so must fit on one page

Cell = list[str]  # its lines

# fmt: off
_GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", [
    "alpha", "beta", "gamma", "delta", "varepsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu",
    "xi", "pi", "rho", "varsigma", "sigma", "tau", "upsilon", "varphi", "chi", "psi", "omega",
    "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega",
], strict=True))
_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "“": "``", "”": "''", "–": "--",
    "[": "{[}", "]": "{]}", "*": "{*}",  # the end of the row before would take these for its own
    "±": r"$\pm$", "−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "×": r"$\times$", "²": "$^2$",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "…": r"\ldots{}",
} | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
_SIGNS |= dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))  # TeX has no names for Greek that looks Latin
# fmt: on
# What pdfLaTeX knows by itself, in the T1 encoding: nearly all letters of the European languages in Latin script.
_NATIVE = re.compile("(?![ĦħĸĿŀŉŦŧ])[ -~¡-žȘ-ț‘’„—•€]")


@cache
def _replace_foreign(letter: str) -> str:
    """Return what pdfLaTeX shows for a letter: itself if it can, or else without its accents, or else its number."""
    if letter in _SIGNS or _NATIVE.match(letter):
        return letter
    bare = "".join(part for part in unicodedata.normalize("NFKD", letter) if not unicodedata.combining(part))
    return bare if all(part in _SIGNS or _NATIVE.match(part) for part in bare) else f"[{ord(letter):04X}]"


def _escape_signs(text: str) -> str:
    # Two hyphens would become a dash. The braces that part them go in last, or they would be escaped too.
    return "".join(_SIGNS.get(sign, sign) for sign in re.sub("-(?=-)", "-\0", text)).replace("\0", "{}")


def escape(line: str) -> str:
    """Return the line as LaTeX. Only XeLaTeX and LuaLaTeX define \\Uchar, and they get every letter as it is."""
    plain = "".join(map(_replace_foreign, line))
    if plain == line:
        return _escape_signs(line)
    return rf"\ifdefined\Uchar{{}}{_escape_signs(line)}\else{{}}{_escape_signs(plain)}\fi{{}}"


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", printable(" ".join(text.split())))


def _measure(line: str) -> float:
    """Return a width that the line is unlikely to pass."""
    return sum(map(_measure_letter, line))


@cache
def _measure_letter(letter: str) -> float:
    if (shown := _replace_foreign(letter)) != letter:
        return _measure(shown)
    if letter in "MW…→—":
        return 2.1
    if letter.isupper() or letter in "mw%&#@+=±−≤≥≠×<>_æœ":
        return 1.6
    if letter in " .,:;()[]fijlrst":
        return 0.7
    return 1 if letter.isdigit() else 1.07


def _wrap(text: str, width: float) -> Cell:
    """Return the longest lines that keep within the width."""
    for letters in range(min(len(text), int(1.5 * width)), 1, -1):
        lines = textwrap.wrap(text, letters)
        if all(_measure(line) <= width for line in lines):
            return lines
    return list(text) or [""]


def _narrow_column(texts: Sequence[str], is_numeric: bool) -> list[Cell]:
    """Return the cells with each interval under its value, and long texts and the heading on several lines."""
    heading, *body = texts
    cells = [text.replace(" (", "\n(", 1).split("\n") if is_numeric else _wrap(text, WIDEST_TEXT) for text in body]
    longest_word = min(max(map(_measure, heading.split()), default=0), WIDEST_TEXT)
    width = max(_measure_column(cells), longest_word + 2, min(_measure(heading) / 3, WIDEST_TEXT))
    return [_wrap(heading, width), *cells]


def _measure_column(cells: Sequence[Cell]) -> float:
    return max((_measure(line) for cell in cells for line in cell), default=0)


def _list_naming_columns(texts: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> list[int]:
    """Return the first column, and the next one of text if the first does not tell the rows apart."""
    is_distinct = len(set(texts[0])) == len(texts[0])
    return [0] if is_distinct else [0, *[at for at in range(1, len(texts)) if not is_numeric[at]][:1]]


def _divide_columns(widths: Sequence[float], naming: list[int]) -> list[list[int]]:
    """Return the columns of each part of a table that is too wide for one. Each part repeats the naming columns."""
    parts = [naming.copy()]
    for column in (column for column in range(len(widths)) if column not in naming):
        if parts[-1] != naming and sum(widths[at] + GAP for at in (*parts[-1], column)) > WIDEST_SMALL:
            parts.append(naming.copy())
        parts[-1].append(column)
    return list(map(sorted, parts))


def _write_rows(columns: Sequence[Sequence[Cell]]) -> tuple[list[str], list[str]]:
    """Return the lines of the head, with its rules, and those of the body."""
    head, *body = (
        [" & ".join(map(escape, line)) + r" \\" for line in zip_longest(*row, fillvalue="")]
        for row in zip(*columns, strict=True)
    )
    return [r"\toprule", *head, r"\midrule"], [*(line for row in body for line in row), r"\bottomrule"]


def write_table(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool], caption: str) -> str:
    """Return a booktabs table, whose first row is its head. It is never scaled, which would make its type tiny."""
    texts = [[_tidy(text) for text in column] for column in zip(*rows, strict=True)]
    columns = [[[text] for text in column] for column in texts]
    is_wide = sum(_measure_column(column) + GAP for column in columns) > WIDEST_PLAIN
    if is_wide:
        columns = list(map(_narrow_column, texts, is_numeric))
    parts = [
        ("".join("r" if is_numeric[at] else "l" for at in part), *_write_rows([columns[at] for at in part]))
        for part in _divide_columns(list(map(_measure_column, columns)), _list_naming_columns(texts, is_numeric))
    ]
    size = [r"\footnotesize\setlength{\tabcolsep}{4pt}"] if is_wide else []
    title = rf"\caption{{{escape(_tidy(caption))}}}"
    if sum(len(head) + len(body) for _, head, body in parts) > MOST_LINES:
        packages, lines = "booktabs,longtable", [r"\begingroup", *size]
        for at, (sides, head, body) in enumerate(parts):
            first = [r"\addtocounter{table}{-1}"] if at else []  # every longtable takes a number
            top = [] if at else [title + r" \\", *head, r"\endfirsthead"]
            lines += [*first, rf"\begin{{longtable}}{{{sides}}}", *top, *head, r"\endhead", *body, r"\end{longtable}"]
        lines.append(r"\endgroup")
    else:
        kind = "table*" if is_wide else "table"  # across both columns of a paper that has two
        packages, lines = "booktabs", [rf"\begin{{{kind}}}", r"\centering", title, *size]
        for sides, head, body in parts:
            lines += [r"\par\medskip", rf"\begin{{tabular}}{{{sides}}}", *head, *body, r"\end{tabular}"]
        lines.append(rf"\end{{{kind}}}")
    code = "\n".join(lines)
    encoding = "" if code.isascii() else r" \usepackage[T1]{fontenc}"
    return f"% Needs \\usepackage{{{packages}}}{encoding}\n{code}"
