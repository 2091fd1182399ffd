"""Tables as Markdown and LaTeX, and packed for the control that copies them. Users' text stays text in each."""

import base64
import json
import re
import zlib
from collections.abc import Sequence

from errdash.topics import markup
from errdash.topics.blocks import Table
from errdash.topics.export import to_csv
from errdash.wording import printable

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


def _cells(table: Table, most: int) -> list[list[str]]:
    rows = [[column.name if column.heading is None else column.heading for column in table.columns]]
    return rows + [[column.written(row) for column in table.columns] for row in range(min(len(table), most))]


def as_markdown(table: Table, most: int) -> str:
    more = f"\n\n… and {len(table) - most:,} more." if len(table) > most else ""
    return grid(_cells(table, most), [column.show is not None for column in table.columns]) + more


def _in_latex(text: str) -> str:
    return re.sub("-(?=-)", "-\0", printable(" ".join(text.split()))).translate(_LATEX).replace("\0", "{}")


def as_latex(table: Table, most: int) -> str:
    head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in _cells(table, most))
    sides = "".join("l" if column.show is None else "r" for column in table.columns)
    caption = _in_latex(f"{table.title}. {table.caption}")
    opening = [r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    ruled = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*opening, rf"\begin{{tabular}}{{{sides}}}", *ruled, r"\end{tabular}", r"\end{table}"])


def control(table: Table, most: int | None = None) -> str:
    """The HTML that copy.js brings to life, with the first `most` rows in every format."""
    rows = min(len(table), most or len(table))
    csv = to_csv(table.frame().head(rows)).decode("utf-8-sig")
    texts = {"CSV": csv, "Markdown": as_markdown(table, rows), "LaTeX": as_latex(table, rows)}
    packed = base64.b64encode(zlib.compress(json.dumps(texts).encode())).decode()
    label = "Copy" if rows == len(table) else f"Copy the first {rows}"
    return markup.block("copy", label, table.title, markup.file_name(table.title), packed)
