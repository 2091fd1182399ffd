"""Tables as CSV, Markdown and LaTeX, and the control that copies them. Users' text stays text in each."""

import json
import re
from collections.abc import Sequence

import pandas as pd

from errdash.data.text_type import TEXT
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import markup
from errdash.render.blocks import Column, Stamp, Table
from errdash.wording import printable, quoted

WIDEST = 70  # characters that surely fit across a page

# In a spreadsheet, a cell that starts like this would run as a formula, unless it is just a number.
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# In Markdown, an underscore inside a word, < before a space and the sign of a number are plain text already.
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


def name_csv(model: ModelEvaluation, title: str, *, names_model: bool = True) -> str:
    """Return a file name such as "small-rows-where-site-is-c.csv". A CSV's cells hold no stamp, so its name does."""
    return markup.file_name(title, Stamp.of(model, names_model=names_model)) + ".csv"


def to_csv(frame: pd.DataFrame) -> bytes:
    """Return CSV that a spreadsheet opens safely. Without the byte-order mark, Excel would misread UTF-8."""
    cells = pd.DataFrame({at: _escape_formulas(frame.iloc[:, at]) for at in range(frame.shape[1])})
    return cells.to_csv(index=False, header=_escape_header(frame), lineterminator="\r\n").encode("utf-8-sig")


def _escape_formulas(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values
    text = values.astype(TEXT)
    is_formula = text.str.match(FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(is_formula, "'" + text)


def _escape_header(table: pd.DataFrame) -> list[str]:
    return list(_escape_formulas(pd.Series(table.columns, dtype=TEXT)))


def write_caption(table: Table) -> str:
    """Return the caption of a table that leaves its page: whose it is, of which rows, and what its brackets hold."""
    whose = f" for {quoted(table.stamp.model)}" if table.stamp.model else ""
    has_ranges = any(column.has_part("low") for column in table.columns)
    ranges = "Brackets hold 95% intervals." if has_ranges and "95% interval" not in table.caption else ""
    return " ".join(filter(None, [f"{table.title}{whose}.", table.stamp.scope, table.caption, ranges]))


def _format_cell(column: Column, row: int) -> str:
    """Return the value and its interval, with the unit only once."""
    text = column.written(row)
    value, unit, interval = text.partition(" pts")
    return value + unit + interval.replace(" pts", "") if column.show else text


def _format_rows(table: Table, most: int) -> list[list[str]]:
    body = [[_format_cell(column, row) for column in table.columns] for row in range(min(len(table), most))]
    return [[column.label for column in table.columns], *body]


def escape_markdown(text: str) -> str:
    """Return the text on one line, so that nothing in it is read as markup."""
    line = _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
    return _LINKED.sub(r"\g<0>&#8288;", _LIST_NUMBER.sub(r"\1\\", line))


def write_markdown_grid(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    head, *body = ([escape_markdown(cell) for cell in row] for row in rows)
    alignments = ["--:" if is_right else "---" for is_right in is_numeric]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, alignments, *body))


def to_markdown(table: Table, most: int) -> str:
    """Return the caption and the first `most` rows."""
    grid = write_markdown_grid(_format_rows(table, most), [column.show is not None for column in table.columns])
    more = f"\n\n… and {len(table) - most:,} more." if len(table) > most else ""
    return f"{escape_markdown(write_caption(table))}\n\n{grid}{more}"


def _escape_latex(text: str) -> str:
    line = printable(" ".join(text.split()))
    # Two hyphens would become a dash. The braces that part them go in last, or they would be escaped too.
    return re.sub("-(?=-)", "-\0", line).translate(_LATEX).replace("\0", "{}")


def _stack_intervals(row: Sequence[str], columns: Sequence[Column]) -> list[list[str]]:
    """Return the row's values, and its intervals as a second row."""
    parts = [cell.partition(" (") if column.show else (cell, "", "") for cell, column in zip(row, columns, strict=True)]
    values = [value for value, _, _ in parts]
    intervals = [rest and f"({rest}" for _, _, rest in parts]
    return [values, intervals] if any(intervals) else [values]


def to_latex(table: Table, most: int) -> str:
    """Return the caption and the first `most` rows, as a booktabs table."""
    rows = _format_rows(table, most)
    is_wide = sum(max(map(len, cells)) + 2 for cells in zip(*rows, strict=True)) > WIDEST
    if is_wide:
        rows[1:] = [line for row in rows[1:] for line in _stack_intervals(row, table.columns)]
    head, *body = (" & ".join(map(_escape_latex, row)) + r" \\" for row in rows)
    sides = "".join("l" if column.show is None else "r" for column in table.columns)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    if is_wide:  # shrunk to the line, and never enlarged
        lines = [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *lines[:-1], lines[-1] + "}"]
    packages = rf"% Needs \usepackage{{booktabs{',graphicx' if is_wide else ''}}}"
    caption = rf"\caption{{{_escape_latex(write_caption(table))}}}"
    return "\n".join([packages, r"\begin{table}", r"\centering", caption, *lines, r"\end{table}"])


def render_copy_control(table: Table, most: int | None = None) -> str:
    """Return the HTML that copy.js reads, with the first `most` rows in every format."""
    rows = min(len(table), most or len(table))
    texts = {
        "CSV": to_csv(table.frame().head(rows)).decode("utf-8-sig"),
        "Markdown": to_markdown(table, rows),
        "LaTeX": to_latex(table, rows),
    }
    label = "Copy" if rows == len(table) else f"Copy the first {rows}"
    file = markup.file_name(table.title, table.stamp)
    return markup.render_macro("copy", label, table.title, file, markup.pack_text(json.dumps(texts)))
