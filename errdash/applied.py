"""`Applied`: a rule's decisions on new rows, as Python and the command line hand them out."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from errdash.analyses.new_data import compute
from errdash.applying import sample
from errdash.applying.decide import Decided
from errdash.applying.in_engine import EngineDecisions, monitor_sample
from errdash.applying.monitoring import Monitoring, monitor
from errdash.applying.rule import SavedRule
from errdash.files import DECISIONS, write_output
from errdash.metrics import strata
from errdash.problems import InputError


class Applied:
    """A rule's decisions on new rows, and how far they can be trusted. `Rule.apply` returns one.

    Examples
    --------
    >>> import errdash, pandas as pd
    >>> labelled = pd.DataFrame({"y_true": [0, 0, 1, 1] * 10, "y_prob": [0.1, 0.6, 0.4, 0.9] * 10})
    >>> rule = errdash.evaluate(labelled, band=(0.3, 0.7)).rule()
    >>> applied = rule.apply(pd.DataFrame({"y_prob": [0.05, 0.5, 0.95, None]}))
    >>> applied.rows()["decision"].tolist()
    ['pass', 'review', 'flag', 'review']
    >>> applied.to_dict()["decisions"]
    {'pass': 1, 'flag': 1, 'review': 2}
    >>> applied.to_text().partition(".")[0].strip()
    'Of 4 new rows, the rule passes 1, flags 1 and sends 2 to review'
    """

    def __init__(self, rule: SavedRule, decided: Decided | EngineDecisions, date: str | None) -> None:
        self._rule, self._decided, self._date = rule, decided, date

    @cached_property
    def _found(self) -> tuple[Decided, Monitoring]:
        if isinstance(self._decided, EngineDecisions):
            return monitor_sample(self._rule, self._decided, self._date)
        return self._decided, monitor(self._rule, self._decided, self._date)

    def rows(self) -> Any:
        """Return every row with its decision, in the order given.

        Returns
        -------
        table
            The given columns unchanged, a `decision` of accept, pass, flag, review or defer, and where there are
            classes the `predicted_label`. Label sets add `label_set`, as a JSON list, and `set_size`. With `defer_to`,
            there is a `final_label`, or for right-or-wrong rows a `final_grade`. The cells of a text file stay text.
            A table of Polars, Arrow, DuckDB or Spark comes back as the same kind, a file too large for memory as a
            DuckDB relation, and anything else as a pandas DataFrame.
        """
        if isinstance(self._decided, EngineDecisions):
            return self._decided.decided.to_native()
        return self._decided.rows()

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `rows` as `errdash apply -o` does: CSV in which no text runs as a spreadsheet's formula.

        Parameters
        ----------
        path : str or path
            Where to write. Only an earlier table of decisions or an empty file is replaced.

        Raises
        ------
        InputError
            If the path holds another kind of file, or the rows are a table of Polars, Arrow or Spark.
        """
        from errdash.render.decisions_csv import stream_csv

        rows, header = self.rows(), None
        if isinstance(self._decided, EngineDecisions):
            if not self._decided.decided.implementation.is_duckdb():
                raise InputError("These rows are in their own engine. Write `rows()` with that.")
            header = self._decided.header
        elif rows.index.name is not None or not rows.index.equals(pd.RangeIndex(len(rows))):
            rows = rows.reset_index(allow_duplicates=True)
        write_output(Path(path), DECISIONS, stream_csv(rows, header))

    def sample_to_check(self, size: int | None = None, *, seed: int = 0) -> pd.DataFrame:
        """Draw the rows to label, so that a few hundred labels give fair rates and verdicts on the rule's promises.

        Fill in `checked_label` from the top, with "cannot tell" where need be, and pass the table to `Rule.apply` as
        `truth_file`, with the same rows in the same order. You may stop early.

        Parameters
        ----------
        size : int, optional
            How many rows to draw; 300 by default. They add to a sample that is among the labels already.
        seed : int, default 0
            The same seed draws the same rows.

        Returns
        -------
        DataFrame
            `row`, any id, `checked_label`, and how each row was drawn: `draw`, `stratum` and `row_key`, which must
            stay as they are. `checked_label` is empty unless the row has a label. Nothing shows the rule's decision.

        Raises
        ------
        InputError
            For a size or seed that is no whole number, a table of counts or in an engine, or where no row is left.

        Examples
        --------
        >>> import errdash, pandas as pd
        >>> table = pd.DataFrame({"y_true": [0, 0, 1, 1] * 50, "y_prob": [0.1, 0.6, 0.4, 0.9] * 50})
        >>> rule, new = errdash.evaluate(table, threshold=0.3).rule(), table[["y_prob"]]
        >>> sample = rule.apply(new).sample_to_check(60)
        >>> sample["checked_label"] = table["y_true"].to_numpy()[sample["row"] - 1]
        >>> rule.apply(new, truth_file=sample).to_dict()["observed"]["fair_sample"]
        True
        """
        if isinstance(self._decided, EngineDecisions):
            raise InputError(sample.NEEDS_SINGLE_ROWS)
        return sample.tabulate_sample(self._rule, self._decided, strata.DEFAULT_SIZE if size is None else size, seed)

    def to_dict(self) -> dict[str, Any]:
        """Return what `errdash apply --json` prints.

        Returns
        -------
        dict
            The rows with each of the `decisions`, the rates that were `planned` and that are `expected` from the new
            scores, and any `shift`. Once labels have arrived, `observed` has their rates and the status of each
            promise. With dates, `periods` has the same for each period. docs/interface.md lists every key.
        """
        return compute.as_dict(self._rule, *self._found)

    def notes(self) -> list[str]:
        """Return sentences about rows without a score, unfair labels, and what the estimates cannot see."""
        decided, monitoring = self._found
        return [check.text for check in (*decided.checks, *monitoring.notes)]

    def to_text(self, *, full: bool = False) -> str:
        """Return the summary that `errdash apply` prints, or with `full` all of the New data page as plain text."""
        from errdash.analyses.new_data import present as new_data
        from errdash.report import short_new_data, text  # bring in Plotly, which JSON can do without

        if full:
            return text.write_blocks(new_data.blocks(self._rule, *self._found))
        return short_new_data.summarize(self._rule, *self._found).text
