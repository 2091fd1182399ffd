"""Tables as Markdown and LaTeX, and packed for the control that copies them. Users' text stays text in each."""

import base64
import json
import re
import zlib
from collections.abc import Sequence

from errdash.render import markup
from errdash.render.blocks import Column, Table
from errdash.render.export import to_csv
from errdash.wording import printable, quoted

WIDEST = 70  # characters that surely fit across a page

# An underscore inside a word, < before a space and the sign of a number are plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|~&$#]|<(?!=? )|(?<![^\W_])_|_(?![^\W_])|^>|^[-+=](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)]( |$))")
# GitHub finds mentions, issues, emoji and addresses after it has read the escapes. An invisible joiner parts them.
_LINKED = re.compile(r"@|#(?=\d)|:(?=\S)|www(?=\.)|\bgh-(?=\d)", re.IGNORECASE)
# fmt: off
_LATEX = str.maketrans({sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "“": "``", "”": "''", "–": "--",
    "[": "{[}", "]": "{]}", "*": "{*}",  # the end of the row before would take these for its own
    "±": r"$\pm$", "−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "×": r"$\times$", "²": "$^2$",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "…": r"\ldots{}",
})
# fmt: on


def escaped(text: str) -> str:
    """On one line, and so that nothing in it is read as markup."""
    line = _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
    return _LINKED.sub(r"\g<0>&#8288;", _LIST_NUMBER.sub(r"\1\\", line))


def grid(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    head, *body = ([escaped(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["--:" if side else "---" for side in right], *body))


def _written(column: Column, row: int) -> str:
    """With the unit only once."""
    text = column.written(row)
    value, unit, spread = text.partition(" pts")
    return value + unit + spread.replace(" pts", "") if column.show else text


def _caption(table: Table) -> str:
    """A copy leaves its page, so it says itself whose it is and what its brackets are."""
    whose = f" for {quoted(table.model)}" if table.model else ""
    has_ranges = any(getattr(value, "low", None) is not None for column in table.columns for value in column.values)
    ranges = "Brackets hold 95% intervals." if has_ranges and "95% interval" not in table.caption else ""
    return " ".join(filter(None, [f"{table.title}{whose}.", table.caption, ranges]))


def _cells(table: Table, most: int) -> list[list[str]]:
    rows = [[column.name if column.heading is None else column.heading for column in table.columns]]
    return rows + [[_written(column, row) for column in table.columns] for row in range(min(len(table), most))]


def as_markdown(table: Table, most: int) -> str:
    more = f"\n\n… and {len(table) - most:,} more." if len(table) > most else ""
    return grid(_cells(table, most), [column.show is not None for column in table.columns]) + more


def _in_latex(text: str) -> str:
    return re.sub("-(?=-)", "-\0", printable(" ".join(text.split()))).translate(_LATEX).replace("\0", "{}")


def _width(rows: Sequence[Sequence[str]]) -> int:
    return sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))


def _stacked(row: Sequence[str], columns: Sequence[Column]) -> list[list[str]]:
    """With the intervals in a row of their own, under their values."""
    parts = [cell.partition(" (") if one.show else (cell, "", "") for cell, one in zip(row, columns, strict=True)]
    values, ranges = [value for value, _, _ in parts], [rest and f"({rest}" for _, _, rest in parts]
    return [values, ranges] if any(ranges) else [values]


def as_latex(table: Table, most: int) -> str:
    rows = _cells(table, most)
    if is_wide := _width(rows) > WIDEST:
        rows[1:] = [line for row in rows[1:] for line in _stacked(row, table.columns)]
    head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in rows)
    sides = "".join("l" if column.show is None else "r" for column in table.columns)
    ruled = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    if is_wide:  # shrunk to the line, and never enlarged
        ruled = [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *ruled[:-1], ruled[-1] + "}"]
    needs = rf"% Needs \usepackage{{booktabs{',graphicx' * is_wide}}}"
    caption = rf"\caption{{{_in_latex(_caption(table))}}}"
    return "\n".join([needs, r"\begin{table}", r"\centering", caption, *ruled, r"\end{table}"])


def control(table: Table, most: int | None = None) -> str:
    """The HTML that copy.js brings to life, with the first `most` rows in every format."""
    rows = min(len(table), most or len(table))
    csv = to_csv(table.frame().head(rows)).decode("utf-8-sig")
    markdown = f"{escaped(_caption(table))}\n\n{as_markdown(table, rows)}"
    texts = {"CSV": csv, "Markdown": markdown, "LaTeX": as_latex(table, rows)}
    packed = base64.b64encode(zlib.compress(json.dumps(texts).encode())).decode()
    label = "Copy" if rows == len(table) else f"Copy the first {rows}"
    return markup.block("copy", label, table.title, markup.file_name(table.title), packed)
