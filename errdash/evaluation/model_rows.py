"""Which of a model's rows choose its policy, and which are reported on. Nothing is fitted here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from errdash.building import sampling_columns
from errdash.data.cache import Cache, cached
from errdash.data.conditions import Condition, Where, describe_filter, filter_rows, match_rows
from errdash.data.dataset import Dataset, rename, select_label, select_rows
from errdash.data.output import GRADES
from errdash.data.sampling import weigh_to_prevalence
from errdash.data.verdicts import NO_VERDICTS, VerdictLog
from errdash.evaluation import corrections, references, versions
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.policy.fit import NO_CLASSES
from errdash.policy.reference_rows import ReferenceRows
from errdash.policy.tuning import Tuning
from errdash.problems import InputError, Unavailable
from errdash.schema import run_column, split_columns
from errdash.schema.classes import guess_positive
from errdash.schema.labels import find_label
from errdash.study import related_files
from errdash.study.study import Study
from errdash.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Split:
    """The rows that choose the policy and those that are reported on, before any filter."""

    choosing: Dataset
    reported: Dataset
    conditions: Where = ()  # what the rows to choose on meet; empty where they are a file of their own
    file: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, conditions: Where, filtered: frozenset[str]) -> "Split":
        """Training rows are in neither part, unless the conditions or a filter on their column ask for them."""
        try:
            choosing = select_rows(dataset, _find_choosing, dataset, conditions)
            reported = select_rows(dataset, _find_reported, dataset, conditions, filtered)
        except Unavailable as gap:
            raise Unavailable(gap.message, gap.option or "choose_on") from None
        return cls(choosing, reported, conditions)

    def map_parts(self, change: Callable[[Dataset], Dataset]) -> "Split":
        return replace(self, choosing=change(self.choosing), reported=change(self.reported))

    def apply_filter(self, where: Where) -> tuple[Dataset, Dataset]:
        """The rows to report on and to choose on. A filter on the split's own column narrows only the former."""
        named = {condition.column for condition in self.conditions}
        marking = {column.name for column in split_columns.find_training_columns(self.reported)}
        # The rows to choose on hold no training rows for a filter to ask for.
        named |= {part.column for part in where if not split_columns.holds_any(self.choosing, part)} & marking
        shared = tuple(condition for condition in where if condition.column not in named)
        try:
            tuning_rows = filter_rows(self.choosing, shared)
        except Unavailable as gap:
            raise Unavailable(f"The filter also holds for the rows {self.origin}. {gap.message}", "where") from None
        return filter_rows(self.reported, where), tuning_rows

    @property
    def origin(self) -> str:
        """To follow "the rows"."""
        return f"where {describe_filter(self.conditions)}" if self.file is None else f"of {quoted(self.file)}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelRows:
    """Each dataset has the model's predictions, and its weights and groups."""

    file_rows: Dataset  # with every training row, and before a prevalence or a label is applied
    all_rows: Dataset  # before the split and the filter
    tuning_rows: Dataset  # they choose the policy
    test_rows: Dataset  # they are reported on; without a split they are the tuning rows
    positive: int
    split: Split | None = None
    all_labels: Dataset | None = None  # of a multi-label file: the test rows, before one label was picked
    label_problem: InputError | None = field(default=None, compare=False)  # why the label asked for is not used
    sample_rows: "ModelRows | None" = None  # of a table that an engine counted
    selection: Where = ()  # the filter's conditions on errdash's own columns, which narrow only the test rows
    selected_by: str = ""  # the model whose answers they were tested on
    is_version: bool = False  # it is one of a history
    verdicts: VerdictLog = NO_VERDICTS  # the log in force, whose labels every dataset here has. Empty under --as-given
    has_verdicts_off: bool = False  # there are some, and --as-given leaves them out
    given_weights: Dataset | None = None  # the reported rows, weighted to the prevalence by their given labels
    reference: ReferenceRows | None = None  # where there is an embedding
    reference_problem: InputError | None = field(default=None, compare=False)  # why the given file is not used

    @property
    def given_rows(self) -> Dataset:
        """The test rows, in their order, with the labels that they had before any verdict."""
        rows = corrections.restore_labels(self.test_rows)
        return rows if self.given_weights is None else corrections.take_weights(rows, self.given_weights)

    @property
    def changed_labels(self) -> int:
        """How many labels verdicts have changed in the model's file, and in a file to choose on."""
        files = [self.file_rows, self.split.choosing] if self.split and self.split.file else [self.file_rows]
        return sum(map(corrections.count_changed, files))

    @property
    def cache(self) -> Cache:
        return self.test_rows.cache

    @property
    def name(self) -> str:
        return self.test_rows.name

    @property
    def position(self) -> int:
        return self.test_rows.position

    @property
    def label(self) -> str:
        return self.test_rows.classes[self.positive]

    @property
    def has_classes(self) -> bool:
        """False where each row is only right or wrong. Whatever is about classes is then left out."""
        return not self.test_rows.is_graded

    @property
    def is_selected_by_answers(self) -> bool:
        """Whether the filter looks at what a model said, so that the test rows cannot judge it fairly."""
        return any(condition.column not in ("@truth", "@cluster") for condition in self.selection)

    @property
    def unfiltered_test_rows(self) -> Dataset:
        return self.all_rows if self.split is None else self.split.reported

    @property
    def tuning(self) -> Tuning:
        if self.split is not None and self.split.file is None:  # it has training rows only if it names them
            return Tuning(self.tuning_rows, self.split.choosing, self.split.origin, reference=self.reference)
        if self.split is not None:
            is_training = self.find_training_column(self.tuning_rows, self.split.choosing) is not None
            return Tuning(
                self.tuning_rows, self.split.choosing, self.split.origin, is_training, reference=self.reference
            )
        column = self.find_training_column(self.tuning_rows)
        has_others = bool(column and column.others)
        return Tuning(self.tuning_rows, self.all_rows, "", column is not None, has_others, self.reference)

    def find_training_column(self, rows: Dataset, file: Dataset | None = None) -> split_columns.SplitColumn | None:
        """Return the column that marks some of these rows as training data. `file` is theirs, if it is another."""
        marking = split_columns.find_training_columns(file or self.file_rows)
        return next((column for column in marking if split_columns.holds_any(rows, column.is_training)), None)


@dataclass(frozen=True, eq=False)
class StudyRows:
    """The rows of every model of a study."""

    models: dict[str, ModelRows]  # in the study's order
    focus: str
    baseline: str
    left_out: dict[str, Unavailable]  # the models in which the filter finds no rows


def choose_rows(study: Study, options: Options) -> StudyRows:
    """Apply the options about weights, groups, runs, the split, the filter and the positive label."""
    reported, choosing = related_files.separate_tuning_files(study, options)
    datasets = related_files.list_models(reported, options)
    partners = related_files.match_tuning_rows(datasets, choosing, options)
    datasets = [rows for rows in datasets if _is_wanted(rows, options)] or datasets
    names = [dataset.name for dataset in datasets]
    if not names:
        raise InputError("There is no model to evaluate. Give a file of predictions.")
    for wanted in (options.model, options.baseline):
        if wanted is not None and wanted not in names:
            raise InputError(f"There is no model {quoted(wanted)}. Choose from {listed(names, 20)}.")
    run_column.require_column(datasets, options.run)
    focus, baseline = options.model or names[0], options.baseline or names[0]
    if study.history is not None:
        focus = options.model or versions.find_newest_model(study.history, names)
        baseline = options.baseline or versions.find_model_before(study.history, names, focus)
        newer = versions.find_newer_model(study.history, focus, baseline)
        datasets = [versions.take_labels(dataset, datasets[names.index(newer)]) for dataset in datasets]
    log = NO_VERDICTS if options.as_given else study.verdicts
    is_off = options.as_given and bool(study.verdicts.labels)
    models: dict[str, ModelRows] = {}
    left_out = {}
    for dataset in datasets:
        first_label = next((rows.label for rows in models.values() if rows.has_classes), None)
        try:
            corrected, own_log = corrections.apply_verdicts(dataset, log, datasets, options.run)
            partner = _correct_partner(dataset.name, partners, log, options.run)
            rows = _choose_model_rows(corrected, partner, options, first_label)
            rows = references.add_reference(rows, study)
            models[dataset.name] = replace(
                rows, is_version=study.history is not None, verdicts=own_log, has_verdicts_off=is_off
            )
        except Unavailable as gap:
            if dataset.name == focus:
                raise
            left_out[dataset.name] = gap
    _require_weights_alike([rows.file_rows for rows in models.values()])
    return StudyRows(models, focus, baseline, left_out)


def _correct_partner(
    name: str, partners: dict[str, tuple[Dataset, str]], log: VerdictLog, run: str | None
) -> tuple[Dataset, str] | None:
    if name not in partners:
        return None
    choosing, file = partners[name]
    return corrections.apply_verdicts(choosing, log, [rows for rows, _ in partners.values()], run)[0], file


def _require_weights_alike(files: list[Dataset]) -> None:
    """Files of one length likely hold the same rows, and weights in only one of them would decide a comparison."""
    weighted = {len(rows): rows for rows in files if rows.sampling.weights is not None}
    for rows in files:
        if rows.sampling.weights is None and (other := weighted.get(len(rows))):
            finding = f"{quoted(other.name)} has sampling weights and {quoted(rows.name)} has none."
            remedy = f"Give both the column, or choose {quoted(sampling_columns.NO_WEIGHT)}."
            raise InputError(f"{finding} {remedy}", "weight")


def _is_wanted(dataset: Dataset, options: Options) -> bool:
    """A filter on the column that names stacked models, such as epoch = 3, chooses among them."""
    if dataset.layout.model is None or dataset.name in (options.model, options.baseline):
        return True
    column = dataset.layout.model[0]
    where = tuple(condition for condition in map(Condition.parse, options.where or ()) if condition.column == column)
    return not where or column not in dataset.table or bool(match_rows(dataset.table.iloc[:1], where)[0])


def _choose_model_rows(
    dataset: Dataset, partner: tuple[Dataset, str] | None, options: Options, first_label: str | None
) -> ModelRows:
    """Left to its default, the positive label is that of the first model's whole file, as given."""
    where = tuple(map(Condition.parse, options.where or ()))
    file_rows = sampling_columns.apply_sampling(dataset, options)
    all_rows, split = _split(file_rows, partner, options, frozenset(condition.column for condition in where))
    code, label_problem = _find_positive(corrections.restore_labels(file_rows), options, first_label)
    labels = all_rows.labels
    positive = code if labels is None else 1

    def prepare(rows: Dataset) -> Dataset:
        if labels is not None and rows.labels is not None:
            rows = select_label(rows, rows.labels.names.index(labels.names[code]))
        return weigh_to_prevalence(rows, positive, options.prevalence)

    all_labels = None if labels is None else filter_rows(split.reported if split else all_rows, where)
    given_weights = None
    if options.prevalence is not None and dataset.given_codes is not None:
        given_weights = prepare(corrections.restore_labels(split.reported if split else all_rows))
    all_rows, split = prepare(all_rows), split and split.map_parts(prepare)
    if split is None:
        test_rows = tuning_rows = filter_rows(all_rows, where)
    else:
        test_rows, tuning_rows = split.apply_filter(where)
    return ModelRows(
        file_rows=file_rows,
        all_rows=all_rows,
        tuning_rows=tuning_rows,
        test_rows=test_rows,
        positive=positive,
        split=split,
        all_labels=all_labels,
        label_problem=label_problem,
        given_weights=given_weights,
        sample_rows=_choose_sample_rows(all_rows, options, test_rows.classes[positive]),
    )


def _choose_sample_rows(counted: Dataset, options: Options, label: str) -> ModelRows | None:
    if counted.sample is None or label not in counted.sample.classes:
        return None
    try:
        return _choose_model_rows(rename(counted.sample, counted.name, counted.position), None, options, label)
    except InputError:  # a filter may leave the sample no row
        return None


def _split(
    file_rows: Dataset, partner: tuple[Dataset, str] | None, options: Options, filtered: frozenset[str]
) -> tuple[Dataset, Split | None]:
    """Return the rows with their runs, and their two parts.

    `partner` is a file to choose on, and `filtered` has the columns that the filter names.
    """
    if options.choose_on:
        all_rows = run_column.with_runs(file_rows, options.run)
        return all_rows, Split.of(all_rows, tuple(map(Condition.parse, options.choose_on)), filtered)
    all_rows = run_column.with_runs(split_columns.drop_training_rows(file_rows, filtered), options.run)
    if partner is None:
        return all_rows, None
    choosing, file = partner
    try:
        choosing = sampling_columns.apply_sampling(related_files.align_tuning_rows(choosing, file_rows, file), options)
        choosing = run_column.with_runs(split_columns.drop_training_rows(choosing), options.run)
    except InputError as problem:
        message = problem.message if quoted(file) in problem.message else f"{quoted(file)}: {problem.message}"
        raise InputError(message, problem.option) from None
    return all_rows, Split(choosing, all_rows, file=file)


def _find_positive(dataset: Dataset, options: Options, first_label: str | None) -> tuple[int, InputError | None]:
    """Return the label's code among the classes, or among a multi-label file's labels; and why another stands in."""
    if dataset.is_graded:
        if options.prevalence is not None:
            raise InputError(f"{NO_CLASSES}, so none has a prevalence. Choose none.", "prevalence")
        unwanted = InputError(f"{NO_CLASSES}, so there is no positive label. Choose none.")
        return GRADES.index("right"), unwanted if options.positive else None
    labels = dataset.known_classes if dataset.labels is None else dataset.labels.names
    if options.positive is None and first_label in labels:
        return labels.index(first_label), None
    if options.positive is not None and (code := find_label(labels, options.positive)) is not None:
        return code, None
    default = guess_positive(dataset) if dataset.labels is None else labels.index(dataset.classes[1])
    if options.positive is None:
        return default, None
    known = listed([quoted(label) for label in labels])
    fault = "does not occur" if find_label(dataset.classes, options.positive) is None else "is no class of the model's"
    return default, InputError(f"The positive label {quoted(options.positive)} {fault}. The labels are {known}.")


def _find_choosing(dataset: Dataset, conditions: Where) -> Array:
    is_chosen = match_rows(dataset.table, conditions)
    if not is_chosen.any():
        filter_rows(dataset, conditions)  # which says why
    named = {condition.column for condition in conditions}
    index = np.flatnonzero(is_chosen & ~split_columns.mark_training_rows(dataset, named))
    if not len(index):
        raise Unavailable(f"Every row with {describe_filter(conditions)} is a training row. Choose on other rows.")
    return index


def _find_reported(dataset: Dataset, conditions: Where, filtered: frozenset[str]) -> Array:
    is_training = split_columns.mark_training_rows(dataset, filtered)
    index = np.flatnonzero(~match_rows(dataset.table, conditions) & ~is_training)
    if not len(index):
        raise Unavailable(
            f"Every row of {quoted(dataset.name)} has {describe_filter(conditions)} or is a training row, so none is "
            "left to report on. Choose on fewer rows."
        )
    return index


@cached
def count_shared_groups(test_rows: Dataset, tuning_rows: Dataset) -> int:
    """How many groups have rows in both parts."""
    if (
        test_rows.sampling.groups is not None
        and tuning_rows.sampling.groups is not None
        and test_rows.cache is tuning_rows.cache
    ):
        return len(np.intersect1d(pd.unique(test_rows.sampling.groups), pd.unique(tuning_rows.sampling.groups)))
    marks = (*test_rows.column_roles.items(), *tuning_rows.column_roles.items())
    column = next((name for name, role in marks if role == "group"), None)
    if column is None or column not in test_rows.table or column not in tuning_rows.table:
        return 0
    values = (rows.table[column].dropna().drop_duplicates().astype(str) for rows in (test_rows, tuning_rows))
    return len(set.intersection(*map(set, values)))
