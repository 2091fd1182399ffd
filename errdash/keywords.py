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
    """Column roles (detected unless given): one column a class, or one of vectors. A column's name or an array; a
    dict of arrays names models."""
    logits: Column | None
    """Column roles (detected unless given): likewise. A column's name or an array; a dict of arrays names models."""
    confidence: Column | None
    """Column roles (detected unless given): the predicted class's probability. A column's name or an array; a dict
    of arrays names models."""
    score: Column | None
    """Column roles (detected unless given): higher = the positive label; several are several models. A column's
    name or an array; a dict of arrays names models."""
    score_label: Label | None
    """Column roles (detected unless given): a single score's class, if not the positive label."""
    guess_score_label: bool | None
    """Column roles (detected unless given): tell that class from the file alone."""
    wrongness: Column | None
    """Column roles (detected unless given): scoring variants, higher = more likely wrong. A column's name or an
    array; a dict of arrays names columns."""
    sureness: Column | None
    """Column roles (detected unless given): likewise, higher = more likely right. A column's name or an array; a
    dict of arrays names columns."""
    one_hot: Column | None
    """Column roles (detected unless given): the truth as one 0/1 column a class. A column's name or an array; a
    dict of arrays names models."""
    correct: Column | None
    """Column roles (detected unless given): each row is right or wrong, with no classes. A column's name or an
    array; a dict of arrays names models."""
    multi_label: bool | None
    """Column roles (detected unless given): a row can have several labels."""
    classes: Collection[Label] | ArrayLike | None
    """Column roles (detected unless given): the order of numbered labels and unnamed scores."""
    column_type: Sequence[str] | None
    """Column roles (detected unless given): number, text, date, date-dmy or date-mdy."""
    ignore: Sequence[str] | None
    """Column roles (detected unless given): columns that get no role."""
    text: Column | None
    """Column roles (detected unless given): what a row says, or none. A column's name or an array; a dict of
    arrays names columns."""
    media: Column | None
    """Column roles (detected unless given): a row's picture or sound, or none. A column's name or an array; a dict
    of arrays names columns."""
    media_root: str | PathLike[str] | None
    """Column roles (detected unless given): the one folder for their paths (default: the file's); never for
    uploads. Must be a path."""
    embedding: Column | None
    """Column roles (detected unless given): vectors, their columns' prefix, or none. A column's name or an array;
    a dict of arrays names models."""
    unknown: Label | None
    """Column roles (detected unless given): the truth that means no known class, or none."""
    encoding: str | None
    """Column roles (detected unless given): such as cp1250."""
    separator: str | None
    """Column roles (detected unless given): such as ; or tab."""
    truth_file: str | PathLike[str] | ArrayLike | None
    """Column roles (detected unless given): labels kept apart, joined by id or else by position. Must be a path or
    a DataFrame."""
    id: Column | None
    """Column roles (detected unless given): the row id. A column's name or an array; a dict of arrays names
    models."""
    count: Column | None
    """Column roles (detected unless given): each row stands for that many, or none. A column's name or an array; a
    dict of arrays names models."""
    model_column: Column | None
    """Column roles (detected unless given): tells stacked models apart. A column's name or an array; a dict of
    arrays names models."""
    sheet: str | None
    """Column roles (detected unless given): the sheet of a workbook."""
    unanswered: Any | None
    """Column roles (detected unless given): a row without prediction or score (default: wrong). Must be wrong or
    skip."""
    exact_roles: bool | None
    """Column roles (detected unless given): detect nothing."""
    for_file: Sequence[str] | None
    """Column roles (detected unless given): a role in the Nth file alone; N/NAME: for one model there."""
    weight: Column | None
    """How the rows were sampled: sampling weights (default: detected), or none. A column's name or an array; a
    dict of arrays names models."""
    prevalence: float | None
    """How the rows were sampled: the positive label's share in real use. Must be between 0 and 1, such as 0.006
    for 0.6%."""
    group: Column | None
    """How the rows were sampled: rows sharing a value are dependent (default: a repeating id). A column's name or
    an array; a dict of arrays names models."""
    no_groups: bool | None
    """How the rows were sampled: take all rows as independent."""
    run: Column | None
    """How the rows were sampled: seeds or folds, at most 100 (default: detected); none pools them. A column's name
    or an array; a dict of arrays names models."""
    run_pattern: str | None
    """How the rows were sampled: files whose names differ only in this (RE2) are runs: seed\\d+."""
    positive: Label | None
    """What to judge: default: 1, true, yes or positive; else the scored or rarest of two classes."""
    variant: str | None
    """What to judge: the scoring variant (default: confidence)."""
    bins: int | None
    """What to judge: calibration bins (default: 15). Must be a whole number from 1 to 1000."""
    where: Sequence[str] | None
    """What to judge: only these rows, such as "age > 60"; also =, !=, <, <=, >=, [not] in A,B, is [not] missing,
    [not] contains WORDS."""
    choose_on: Sequence[str] | None
    """What to judge: choose rules on these rows; report on the others."""
    choose_on_file: str | PathLike[str] | ArrayLike | Sequence[str | PathLike[str] | ArrayLike] | None
    """What to judge: choose rules on this labelled file, one for each model. Must be a path or a DataFrame, or a
    list of them."""
    by: Column | None
    """What to judge: compare this column's subgroups. A column's name or an array; a dict of arrays names columns."""
    weak_spots_in: str | None
    """What to judge: errors, misses (default for a rare class) or false-alarms. Must be errors, misses or false-
    alarms."""
    learn: Sequence[str] | Mapping[str, Sequence[str]] | None
    """What to judge: learn a variant from columns, texts or embedding; NAME=A,B names it. Must be columns, or
    names with columns."""
    reference: str | PathLike[str] | ArrayLike | None
    """What to judge: labelled embeddings to seek neighbours in (default: the other rows). Must be a path or a
    DataFrame."""
    recalibrate: bool | None
    """What to judge: measure what recalibration would gain."""
    model: str | None
    """What to judge: the model to report on (default: the first)."""
    baseline: str | None
    """What to judge: the model to compare with (default: the first)."""
    match_others: bool | None
    """What to judge: thresholds set by hand are for `model`; others match its recall or review share."""
    keep_going: bool | None
    """What to judge: note an option that cannot be met, and go on."""
    certainty: float | None
    """What to judge: of every guarantee (default: 0.95). Must be at least 0.5 and below 1, such as 0.95."""
    checked: str | PathLike[str] | ArrayLike | None
    """Checking the labels: checked rows: the id or row, and checked_label. Must be a path or a DataFrame."""
    as_given: bool | None
    """Checking the labels: ignore the checked labels."""
    to_check: int | None
    """Checking the labels: draw this many rows to check (default: 300). Must be a whole number from 1 to 100,000."""
    threshold: float | None
    """Decision threshold (one way at most): flag scores of at least T. Must be a finite number."""
    band: tuple[float, float] | Sequence[float] | str | None
    """Decision threshold (one way at most): pass below LOW, flag from HIGH, review between; -inf and inf allowed.
    Must be two numbers, the lower one first, such as 0.02,0.5."""
    best_f1: bool | None
    """Decision threshold (one way at most): the best F1."""
    fp_cost: float | Column | None
    """Decision threshold (one way at most): of a false alarm; costs choose the cheapest, or price another way. A
    number, a column's name or an array; a dict of arrays names models."""
    fn_cost: float | Column | None
    """Decision threshold (one way at most): of a miss. A number, a column's name or an array; a dict of arrays
    names models."""
    min_recall: float | None
    """Decision threshold (one way at most): the most precision at this recall. Must be above 0 and at most 1, such
    as 0.9 for 90%."""
    min_precision: float | None
    """Decision threshold (one way at most): the reverse; both make a band. Must be above 0 and at most 1, such as
    0.9 for 90%."""
    guaranteed: bool | None
    """Decision threshold (one way at most): those targets hold on new rows."""
    reject_threshold: float | None
    """Reject threshold (one way at most): in the variant's own units. Must be a finite number."""
    review_budget: float | None
    """Reject threshold (one way at most): the largest share to review. Must be from 0 to 1, such as 0.1 for 10%."""
    error_cost: float | Column | None
    """Reject threshold (one way at most): of an error, likewise. A number, a column's name or an array; a dict of
    arrays names models."""
    review_cost: float | Column | None
    """Reject threshold (one way at most): of a review. A number, a column's name or an array; a dict of arrays
    names models."""
    max_error: float | None
    """Reject threshold (one way at most): the guaranteed error rate among accepted rows. Must be between 0 and 1,
    such as 0.02 for 2%."""
    defer_to: str | None
    """Who takes the doubtful rows (default: a person): this model answers them."""
    price: Any | None
    """Who takes the doubtful rows (default: a person): what one answer of each model costs. Must be a price of 0
    or more for each model, such as small=1,large=20."""
    set_coverage: float | None
    """Who takes the doubtful rows (default: a person): label sets that hold the truth that often in each class.
    Must be between 0 and 1, such as 0.95 for 95%."""
    pool_classes: bool | None
    """Who takes the doubtful rows (default: a person): only over all rows, for smaller sets."""
    require: Sequence[str] | None
    """Gates (exit status 1 when one fails): such as "recall.low >= 0.9", or certified."""
    fail_if_worse: Sequence[str] | None
    """Gates (exit status 1 when one fails): than the baseline, beyond chance."""
    fail_if_worse_in: Sequence[str] | None
    """Gates (exit status 1 when one fails): also within each subgroup of this column."""
    names: Mapping[Any, str] | Sequence[str] | None
    """Your own words (JSON keeps the labels): for the classes, such as 1=fraud,0=genuine. Must be a different
    short name for each label, such as 1=fraud,0=genuine."""
    row_name: str | None
    """Your own words (JSON keeps the labels): such as payment, or person,people. Must be a noun such as payment,
    or one with its plural such as person,people."""
    currency: str | None
    """Your own words (JSON keeps the labels): of the costs, such as $ or EUR. Must be a sign or a code, such as $
    or EUR."""
    title: str | None
    """HTML report: its heading."""
    note: str | None
    """HTML report: shown under the title."""
    sections: Sequence[str] | None
    """HTML report: default: classification, errors, rejection, calibration, failures, comparison; also predictive-
    values, decision-curve, gains, calibration-slope, sets, labels, rows. Must be a list of names."""
