"""The keywords of `errdash.evaluate`, for editors. `python -m scripts.make_keywords` writes this file."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


Values: TypeAlias = ArrayLike | Sequence[Any]
Column: TypeAlias = str | Values | Mapping[str, Values | Mapping[str, Values]]
Label: TypeAlias = str | int


class Keywords(TypedDict, total=False):
    """None leaves an option at its default."""

    truth: Column | None
    """Column roles (detected unless given): the true label. A column's name or an array; a dict of arrays names
    models."""
    pred: Column | None
    """Column roles (detected unless given): the predicted label. A column's name or an array; a dict of arrays
    names models."""
    probabilities: Column | None
    """Column roles (detected unless given): one column a class, or one column of vectors. A column's name or an
    array; a dict of arrays names models."""
    logits: Column | None
    """Column roles (detected unless given): likewise, for logits. A column's name or an array; a dict of arrays
    names models."""
    confidence: Column | None
    """Column roles (detected unless given): the probability of the predicted class. A column's name or an array; a
    dict of arrays names models."""
    score: Column | None
    """Column roles (detected unless given): higher = the positive label; several are several models. A column's
    name or an array; a dict of arrays names models."""
    score_label: Label | None
    """Column roles (detected unless given): the class that a single score is for, if not the positive label."""
    guess_score_label: bool | None
    """Column roles (detected unless given): tell that class from the file alone, whatever `positive` is."""
    wrongness: Column | None
    """Column roles (detected unless given): scoring variants, higher = more likely wrong. A column's name or an
    array; a dict of arrays names columns."""
    sureness: Column | None
    """Column roles (detected unless given): scoring variants, higher = more likely right. A column's name or an
    array; a dict of arrays names columns."""
    one_hot: Column | None
    """Column roles (detected unless given): the truth as one 0/1 column a class. A column's name or an array; a
    dict of arrays names models."""
    correct: Column | None
    """Column roles (detected unless given): each row is right or wrong; there are no classes. A column's name or
    an array; a dict of arrays names models."""
    multi_label: bool | None
    """Column roles (detected unless given): a row can have several labels, each with a score of its own."""
    classes: Collection[Label] | ArrayLike | None
    """Column roles (detected unless given): the order that numbers and unnamed scores count through."""
    column_type: Sequence[str] | None
    """Column roles (detected unless given): a side column is number, date or text."""
    ignore: Sequence[str] | None
    """Column roles (detected unless given): columns that are to get no role."""
    text: Column | None
    """Column roles (detected unless given): what a row says (default: detected), or none. A column's name or an
    array; a dict of arrays names columns."""
    media: Column | None
    """Column roles (detected unless given): a row's picture or sound (default: detected), or none. A column's name
    or an array; a dict of arrays names columns."""
    media_root: str | PathLike[str] | None
    """Column roles (detected unless given): the one folder under which paths are looked up (default: the file's).
    Must be a path."""
    embedding: Column | None
    """Column roles (detected unless given): vectors, or their columns' prefix (default: detected), or none. A
    column's name or an array; a dict of arrays names models."""
    unknown: Label | None
    """Column roles (detected unless given): the truth that means none of the classes (default: detected), or none."""
    encoding: str | None
    """Column roles (detected unless given): of a text file, such as cp1250."""
    separator: str | None
    """Column roles (detected unless given): of a text file, such as ; or tab."""
    truth_file: str | PathLike[str] | ArrayLike | None
    """Column roles (detected unless given): true labels kept apart, joined by id or else by position. Must be a
    path or a DataFrame."""
    id: Column | None
    """Column roles (detected unless given): the row id. A column's name or an array; a dict of arrays names
    models."""
    count: Column | None
    """Column roles (detected unless given): each row stands for that many rows (default: detected), or none. A
    column's name or an array; a dict of arrays names models."""
    model_column: Column | None
    """Column roles (detected unless given): says which model each row is from. A column's name or an array; a dict
    of arrays names models."""
    sheet: str | None
    """Column roles (detected unless given): the sheet of a workbook."""
    unanswered: Any | None
    """Column roles (detected unless given): a row with no prediction or score (default: wrong). Must be wrong or
    skip."""
    exact_roles: bool | None
    """Column roles (detected unless given): detect nothing: use only the roles given."""
    for_file: Sequence[str] | None
    """Column roles (detected unless given): one of these, for the Nth file alone."""
    weight: Column | None
    """How the rows were sampled: how many cases each row stands for (default: detected), or none. A column's name
    or an array; a dict of arrays names models."""
    prevalence: float | None
    """How the rows were sampled: the positive label's share in real use. Must be between 0 and 1, such as 0.006
    for 0.6%."""
    group: Column | None
    """How the rows were sampled: rows that share a value are not independent. A column's name or an array; a dict
    of arrays names models."""
    no_groups: bool | None
    """How the rows were sampled: take rows as independent, even if an id repeats."""
    run: Column | None
    """How the rows were sampled: the seeds or folds of one model (default: detected); none pools them. A column's
    name or an array; a dict of arrays names models."""
    run_pattern: str | None
    """How the rows were sampled: files are runs if their names differ in this: seed\\d+."""
    positive: Label | None
    """What to judge: default: 1, true, yes or positive; else the scored or rarest class."""
    variant: str | None
    """What to judge: the scoring variant (default: confidence)."""
    bins: int | None
    """What to judge: calibration bins (default: 15). Must be a whole number from 1 to 1000."""
    where: Sequence[str] | None
    """What to judge: only these rows, such as "age > 60"."""
    choose_on: Sequence[str] | None
    """What to judge: choose rules on these rows; report on the others."""
    choose_on_file: str | PathLike[str] | ArrayLike | Sequence[str | PathLike[str] | ArrayLike] | None
    """What to judge: choose rules on this labelled file; give one for each model. Must be a path or a DataFrame,
    or a list of them."""
    by: Column | None
    """What to judge: compare the subgroups of this column. A column's name or an array; a dict of arrays names
    columns."""
    weak_spots_in: str | None
    """What to judge: errors, misses (the default for a rare class) or false-alarms. Must be errors, misses or
    false-alarms."""
    learn: Sequence[str] | Mapping[str, Sequence[str]] | None
    """What to judge: learn a variant from these columns; NAME=A,B names it. Must be columns, or names with
    columns."""
    reference: str | PathLike[str] | ArrayLike | None
    """What to judge: labelled embeddings to measure against (default: the other rows). Must be a path or a
    DataFrame."""
    recalibrate: bool | None
    """What to judge: measure what recalibration would gain."""
    model: str | None
    """What to judge: the model that the report is about (default: the first)."""
    baseline: str | None
    """What to judge: the model that the others are compared with (default: the first)."""
    match_others: bool | None
    """What to judge: thresholds set by hand are for `model`; match the other models to it."""
    keep_going: bool | None
    """What to judge: where a model cannot meet an option, note that instead of stopping."""
    certainty: float | None
    """What to judge: of every guarantee (default: 0.95). Must be at least 0.5 and below 1, such as 0.95."""
    checked: str | PathLike[str] | ArrayLike | None
    """Checking the labels: rows that someone has looked at: the id or row, and checked_label. Must be a path or a
    DataFrame."""
    as_given: bool | None
    """Checking the labels: judge by the labels as given, whatever was checked."""
    to_check: int | None
    """Checking the labels: draw a sample of this many rows to check. Must be a whole number from 1 to 100,000."""
    threshold: float | None
    """Decision threshold (one way at most): flag rows whose score is at least T. Must be a finite number."""
    band: tuple[float, float] | Sequence[float] | str | None
    """Decision threshold (one way at most): pass rows below LOW, flag them from HIGH, and review the rest. Must be
    two numbers, the lower one first, such as 0.02,0.5."""
    best_f1: bool | None
    """Decision threshold (one way at most): the threshold with the best F1."""
    fp_cost: float | Column | None
    """Decision threshold (one way at most): with `fn_cost`: the cheapest, or a price for another. A number, a
    column's name or an array; a dict of arrays names models."""
    fn_cost: float | Column | None
    """Decision threshold (one way at most): the cost of a false negative. A number, a column's name or an array; a
    dict of arrays names models."""
    min_recall: float | None
    """Decision threshold (one way at most): the most precision at this recall. Must be above 0 and at most 1, such
    as 0.9 for 90%."""
    min_precision: float | None
    """Decision threshold (one way at most): the reverse; both make a band. Must be above 0 and at most 1, such as
    0.9 for 90%."""
    guaranteed: bool | None
    """Decision threshold (one way at most): that recall and precision hold on new rows, with `certainty`."""
    reject_threshold: float | None
    """Reject threshold (one way at most): in the variant's own units. Must be a finite number."""
    review_budget: float | None
    """Reject threshold (one way at most): the most to review. Must be from 0 to 1, such as 0.1 for 10%."""
    error_cost: float | Column | None
    """Reject threshold (one way at most): with `review_cost`: the cheapest, or a price. A number, a column's name
    or an array; a dict of arrays names models."""
    review_cost: float | Column | None
    """Reject threshold (one way at most): the cost of a review. A number, a column's name or an array; a dict of
    arrays names models."""
    max_error: float | None
    """Reject threshold (one way at most): guaranteed, among the accepted rows. Must be between 0 and 1, such as
    0.02 for 2%."""
    defer_to: str | None
    """Who takes the doubtful rows (default: a person): rows sent to review get this model's answer."""
    price: Any | None
    """Who takes the doubtful rows (default: a person): what one answer of each model costs, such as
    small=1,large=20. Must be a price of 0 or more for each model, such as small=1,large=20."""
    set_coverage: float | None
    """Who takes the doubtful rows (default: a person): answer with a set that holds the truth that often. Must be
    between 0 and 1, such as 0.95 for 95%."""
    pool_classes: bool | None
    """Who takes the doubtful rows (default: a person): smaller sets, whose coverage holds over all rows but not in
    each class."""
    require: Sequence[str] | None
    """Gates (exit status 1 when one is not met): such as "recall.low >= 0.9", or certified."""
    fail_if_worse: Sequence[str] | None
    """Gates (exit status 1 when one is not met): than the baseline, beyond chance."""
    fail_if_worse_in: Sequence[str] | None
    """Gates (exit status 1 when one is not met): likewise, within each subgroup of this column."""
    names: Mapping[Any, str] | Sequence[str] | None
    """Your own words (JSON keeps the labels): what to call the classes, such as 1=fraud,0=genuine. Must be a
    different short name for each label, such as 1=fraud,0=genuine."""
    row_name: str | None
    """Your own words (JSON keeps the labels): what one row is, such as payment or person,people. Must be a noun
    such as payment, or one with its plural such as person,people."""
    currency: str | None
    """Your own words (JSON keeps the labels): of the costs, such as $ or EUR. Must be a sign or a code, such as $
    or EUR."""
    title: str | None
    """HTML report: its heading."""
    note: str | None
    """HTML report: shown under the title."""
    sections: Sequence[str] | None
    """HTML report: the analyses after the summary (default: most). Must be a list of names."""
