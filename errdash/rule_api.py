"""`errdash.Rule`: save a rule, load it, and apply it to new predictions."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from errdash.analyses.new_data import compute as applied
from errdash.applying import snippets
from errdash.applying.decide import Decided, decide, together
from errdash.applying.engine_sample import monitor_sample
from errdash.applying.in_engine import EngineDecisions, decide_in_engine
from errdash.applying.monitoring import Monitoring, monitor
from errdash.applying.rule import MAX_BYTES, SavedRule
from errdash.engines.table import EngineUpload, is_table
from errdash.files import RULE, write_output
from errdash.options import Options
from errdash.problems import InputError
from errdash.study.loading import Data, load_upload


class Applied:
    """A rule's decisions on new rows, and how far they can be trusted."""

    def __init__(self, rule: SavedRule, decided: Decided | EngineDecisions, date: str | None) -> None:
        self._rule, self._decided, self._date = rule, decided, date

    @cached_property
    def _found(self) -> tuple[Decided, Monitoring]:
        if isinstance(self._decided, EngineDecisions):
            return monitor_sample(self._rule, self._decided, self._date)
        return self._decided, monitor(self._rule, self._decided, self._date)

    def rows(self) -> Any:
        """Every row, with a `decision` of accept, pass, flag or review, and the `predicted_label`.

        A table of Polars, Arrow, DuckDB or Spark comes back as the same kind, a file too large for memory as a
        DuckDB relation, and anything else as a pandas DataFrame.
        """
        if isinstance(self._decided, EngineDecisions):
            return self._decided.decided.to_native()
        return self._decided.rows()

    def to_dict(self) -> dict[str, Any]:
        """What `errdash apply --json` prints."""
        return applied.as_dict(self._rule, *self._found)

    def notes(self) -> list[str]:
        """Rows without a score, and what the estimates cannot see."""
        decided, monitoring = self._found
        return [check.text for check in (*decided.checks, *monitoring.notes)]

    def to_text(self) -> str:
        """What `errdash apply` prints."""
        from errdash.analyses.new_data import present as new_data
        from errdash.report import text  # brings in Plotly, which JSON can do without

        return text.write_blocks(new_data.blocks(self._rule, *self._found))


class Rule:
    """Thresholds with all that it takes to apply them. Get one from `evaluate(...).rule()` or `Rule.load`."""

    def __init__(self, saved: SavedRule) -> None:
        self._saved = saved

    def __repr__(self) -> str:
        return f"<errdash.Rule: {self._saved.text}>"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rule":
        """Read a saved rule. It is plain JSON, so loading one runs no code."""
        try:
            with Path(path).open("rb") as file:
                return cls(SavedRule.from_json(file.read(MAX_BYTES + 1)))
        except OSError as failure:
            raise InputError(f"{path}: {failure.strerror}. Check the path.") from None
        except InputError as problem:
            raise InputError(f"{path}: {problem.message}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as JSON. It replaces only an earlier rule or an empty file, and only once it is whole."""
        write_output(Path(path), RULE, [self._saved.to_json().encode()])

    def to_sql(self) -> str | None:
        """A CASE expression that gives each row's decision; None unless the rule only compares columns with numbers."""
        return snippets.sql(self._saved)

    def to_python(self) -> str | None:
        """The same as a line of pandas and NumPy."""
        return snippets.python(self._saved)

    def apply(
        self,
        source: Data | Sequence[Data],
        *,
        truth_file: Data | None = None,
        date: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> Applied:
        """Decide the rows of a file, a DataFrame, or a list of them. They need no labels; any that they have are used.

        `truth_file` holds labels that are kept apart, and `date` names the column to follow them over time by.
        One table of Polars, Arrow, DuckDB or Spark is decided inside its engine.
        """
        if is_table(source):
            if truth_file is not None:
                raise InputError(
                    "Labels cannot be joined to an engine's table here. Join them in the engine.", "truth_file"
                )
            return Applied(self._saved, decide_in_engine(self._saved, source), date)
        tables, options = (
            source if isinstance(source, list | tuple) else [source],
            Options(encoding=encoding, separator=separator),
        )
        if not tables:
            raise InputError("There is nothing to decide. Give at least one file or DataFrame.")
        if any(map(is_table, tables)):  # or a large one would be decided on its sample alone
            raise InputError(
                "A table of Polars, Arrow, DuckDB or Spark is decided alone. Unite several in their engine."
            )
        if is_table(truth_file):
            raise InputError("Give the labels as a file or a pandas DataFrame.", "truth_file")
        labels = None if truth_file is None else load_upload(truth_file, "truth", options)
        uploads = [load_upload(table, f"table {place}", options) for place, table in enumerate(tables, start=1)]
        if len(uploads) == 1 and labels is None and isinstance(large := uploads[0], EngineUpload):
            return Applied(self._saved, decide_in_engine(self._saved, large.frame.to_native(), large.origin), date)
        parts = [decide(self._saved, upload, labels) for upload in uploads]
        return Applied(self._saved, together(parts, [upload.path or upload.name for upload in uploads]), date)
