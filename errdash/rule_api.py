"""`errdash.Rule`: save a rule, load it, and apply it to new predictions."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from errdash.applied import Applied
from errdash.applying import snippets
from errdash.applying.decide import decide
from errdash.applying.in_engine import EngineDecisions, decide_in_engine
from errdash.applying.label_batches import assign_batches
from errdash.applying.reference_file import attach_neighbours
from errdash.applying.rule import MAX_BYTES, SavedRule
from errdash.applying.several_files import concatenate_files
from errdash.engines.parts import expand_patterns
from errdash.engines.table import is_table
from errdash.engines.upload import EngineUpload
from errdash.files import RULE, write_output
from errdash.options import Options
from errdash.problems import InputError
from errdash.study.loading import Data, load_upload
from errdash.tables.cells import keep_cells
from errdash.tables.upload import Upload


class Rule:
    """Thresholds, with all that it takes to apply them to new predictions.

    Get one from `evaluate(...).rule()` or `Rule.load`. It holds a decision threshold or band, a reject threshold, or
    both, with any model that it defers to, or else label sets; what was guaranteed of them; and how the model's columns
    are read. Its file holds none of your rows, but may hold a `vocabulary`.

    Examples
    --------
    >>> import errdash, pandas as pd, pathlib, tempfile
    >>> labelled = pd.DataFrame({"y_true": [0, 0, 1, 1] * 10, "y_prob": [0.1, 0.6, 0.4, 0.9] * 10})
    >>> rule = errdash.evaluate(labelled, threshold=0.3).rule()
    >>> rule
    <errdash.Rule: flag when P(1) ≥ 0.3>
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rule.save(pathlib.Path(folder, "rule.json"))
    ...     loaded = errdash.Rule.load(pathlib.Path(folder, "rule.json"))
    >>> loaded.apply(pd.DataFrame({"y_prob": [0.2, 0.8]})).rows()["decision"].tolist()
    ['pass', 'flag']
    >>> print(rule.to_sql())
    CASE WHEN y_prob >= 0.3 THEN 'flag' WHEN y_prob < 0.3 THEN 'pass' ELSE 'review' END
    >>> print(rule.to_python())
    df['decision'] = np.select([df['y_prob'] >= 0.3, df['y_prob'] < 0.3], ['flag', 'pass'], 'review')
    """

    def __init__(self, saved: SavedRule, loaded: Iterable[Upload] = ()) -> None:
        self._saved = saved
        self._loaded = tuple(loaded) if saved.policy.neighbours else ()  # its reference is among these

    def __repr__(self) -> str:
        return f"<errdash.Rule: {self._saved.text}>"

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The words and word pairs from your texts that `save` would write, if a variant was learned from them."""
        return self._saved.predictor.vocabulary if self._saved.predictor else ()

    def notes(self) -> list[str]:
        """Return what to know before passing the rule on: the words that it holds, or the file that it needs."""
        return [note] if (note := self._saved.describe_contents()) else []

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rule":
        """Read a saved rule. It is plain JSON, so loading one runs no code.

        Parameters
        ----------
        path : str or path
            A file that this release of errdash, or an earlier one, saved.

        Returns
        -------
        Rule

        Raises
        ------
        InputError
            If the file cannot be opened, is no rule, is damaged, or comes from a newer errdash.
        """
        try:
            with Path(path).open("rb") as file:
                return cls(SavedRule.from_json(file.read(MAX_BYTES + 1)))
        except OSError as failure:
            raise InputError(f"{path}: {failure.strerror}. Check the path.") from None
        except InputError as problem:
            raise InputError(f"{path}: {problem.message}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as JSON.

        Parameters
        ----------
        path : str or path
            Where to write. Only an earlier rule or an empty file is replaced, and only once the new one is whole.

        Raises
        ------
        InputError
            If the path holds another kind of file, or cannot be written.
        """
        write_output(Path(path), RULE, [self._saved.to_json().encode()])

    def to_sql(self, dialect: str | None = None) -> str | None:
        """Return a CASE expression for each row's decision, or under label sets for its `label_set`.

        Parameters
        ----------
        dialect : str, optional
            As sqlglot names it, such as "spark", "bigquery" or "tsql". The default runs in DuckDB, SQLite and
            PostgreSQL, and in Spark unless a column's name needs quoting; Spark then refuses it.

        Returns
        -------
        str or None
            None unless the rule only compares columns with numbers.

        Raises
        ------
        InputError
            If the dialect is unknown.
        """
        from errdash.applying.sql import write_sql  # brings in sqlglot

        return write_sql(self._saved, dialect)

    def to_python(self) -> str | None:
        """Return a line that sets `df['decision']` with pandas and NumPy; None where `to_sql` gives None."""
        return snippets.python(self._saved)

    def apply(
        self,
        source: Data | Sequence[Data],
        *,
        truth_file: Data | Sequence[Data] | None = None,
        reference: Data | None = None,
        defer_to: Data | None = None,
        date: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        same_units: bool = False,
    ) -> Applied:
        """Decide new rows. They need no labels; any that they have are used to judge the rule.

        Parameters
        ----------
        source : path, DataFrame, or a list of them
            Predictions, in the columns that the rule was made from. One table of Polars, Arrow, DuckDB or Spark is
            decided inside its engine.
        truth_file : path, DataFrame, or a list of them, optional
            Labels that are kept apart, for all rows or some. They are joined by id, or else by position. Several
            batches add up, and must agree where they overlap. A filled-in `sample_to_check` is such a batch.
        reference : path or DataFrame, optional
            For a rule on neighbours, the very table that it was measured against. A rule that comes straight from
            `evaluate` has it already.
        defer_to : path or DataFrame, optional
            For a cascade, the other model's answers to all rows or just the deferred ones, joined like labels.
        date : str, optional
            The column to follow the rows over time by. By default, the first that holds dates.
        encoding, separator : str, optional
            Of a text file. By default they are detected.
        same_units : bool, default False
            Take percentages, logits or raw scores as such even if all lie from 0 to 1, as a few rows may by chance.

        Returns
        -------
        Applied
            Each row's decision, and how the rule fares on these rows.

        Raises
        ------
        InputError
            If a column that the rule needs is missing, a predicted class is unknown, the scores are in other units,
            or the reference is missing or another one.
        """
        batches = truth_file if isinstance(truth_file, list | tuple) else [] if truth_file is None else [truth_file]
        if is_table(source):
            if reference is not None or defer_to is not None:
                raise InputError("`reference` and `defer_to` need rows in memory. Give a file or a pandas DataFrame.")
            if batches:
                raise InputError(
                    "Labels cannot be joined to an engine's table here. Join them in the engine.", "truth_file"
                )
            return Applied(self._saved, decide_in_engine(self._saved, source, same_units=same_units), date)
        tables = expand_patterns(source if isinstance(source, list | tuple) else [source])
        options = Options(encoding=encoding, separator=separator)
        if not tables:
            raise InputError("There is nothing to decide. Give at least one file or DataFrame.")
        if any(map(is_table, tables)):  # or a large one would be decided on its sample alone
            raise InputError(
                "A table of Polars, Arrow, DuckDB or Spark is decided alone. Unite several in their engine."
            )
        if any(map(is_table, batches)):
            raise InputError("Give the labels as a file or a pandas DataFrame.", "truth_file")
        with keep_cells():
            labels = [load_upload(batch, f"labels {place}", options) for place, batch in enumerate(batches, start=1)]
            uploads = [load_upload(table, f"table {place}", options) for place, table in enumerate(tables, start=1)]
        answers = [] if defer_to is None else [load_upload(defer_to, "answers", options)]
        given = None if reference is None else load_upload(reference, "reference", options)
        if len(uploads) == 1 and not (labels or answers or given) and isinstance(large := uploads[0], EngineUpload):
            return Applied(self._saved, _decide_large_file(self._saved, large, same_units=same_units), date)
        rule = attach_neighbours(self._saved, given, [*self._loaded, *uploads])
        assigned = zip(
            uploads, assign_batches(rule, uploads, labels), assign_batches(rule, uploads, answers), strict=True
        )
        parts = [
            decide(rule, upload, own_labels, fallback_file=next(iter(own_answers), None), same_units=same_units)
            for upload, own_labels, own_answers in assigned
        ]
        return Applied(self._saved, concatenate_files(parts, [upload.path or upload.name for upload in uploads]), date)


def _decide_large_file(rule: SavedRule, upload: EngineUpload, *, same_units: bool) -> EngineDecisions:
    from errdash.engines.embedded import Embedded  # DuckDB is slow to import

    assert isinstance(upload.origin, Embedded)
    table, cells = upload.origin.open_with_cells()
    return decide_in_engine(rule, table, upload.origin, cells, same_units=same_units)
