"""Tables as CSV, Markdown and LaTeX, and the control that copies them. Users' text stays text in each."""

import json
import re
from collections.abc import Sequence

import pandas as pd

from errdash.data.text_type import TEXT
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import latex, markup
from errdash.render.blocks import Column, Stamp, Table
from errdash.wording import printable, quoted

# In a spreadsheet, a cell that starts like this would run as a formula, unless it is just a number.
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# In Markdown, an underscore inside a word, < before a space and the sign of a number are plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|~&$#]|<(?!=? )|(?<![^\W_])_|_(?![^\W_])|^>|^[-+=](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)]( |$))")
# GitHub finds mentions, issues, emoji and addresses after it has read the escapes. An invisible joiner parts them.
_LINKED = re.compile(r"@|#(?=\d)|:(?=\S)|www(?=\.)|\bgh-(?=\d)", re.IGNORECASE)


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
    parts = [f"{table.title}{whose}.", table.stamp.scope, table.stamp.decision, table.caption, ranges]
    return " ".join(filter(None, parts))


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


def to_latex(table: Table, most: int) -> str:
    """Return the caption and the first `most` rows, as a booktabs table."""
    is_numeric = [column.show is not None for column in table.columns]
    return latex.write_table(_format_rows(table, most), is_numeric, write_caption(table))


def render_copy_control(table: Table, most: int | None = None, shown: Table | None = None) -> str:
    """Return the HTML that copy.js reads, with the first `most` rows in every format.

    Markdown and LaTeX are for reading, so where only some columns are `shown`, they hold just those.
    """
    shown = table if shown is None else shown
    rows = min(len(table), most or len(table))
    texts = {
        "CSV": to_csv(table.frame().head(rows)).decode("utf-8-sig"),
        "Markdown": to_markdown(shown, rows),
        "LaTeX": to_latex(shown, rows),
    }
    label = "Copy" if rows == len(table) else f"Copy the first {rows}"
    file = markup.file_name(table.title, table.stamp)
    return markup.render_macro("copy", label, table.title, file, markup.pack_text(json.dumps(texts)))
