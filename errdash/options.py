"""The one table of options. Flags, keywords, URL parameters and the reproduce command all come from its rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from errdash.option_kinds import (
    BAND,
    BINS,
    BUDGET,
    CERTAINTY,
    CHARACTER,
    COLUMN,
    COLUMN_TYPES,
    COLUMNS,
    CONDITIONS,
    COST,
    COVERAGE,
    CURRENCY,
    EACH_COLUMN,
    ERROR_RATE,
    FEATURE_SETS,
    FILE_OPTIONS,
    FOLDER,
    KEY,
    LABEL,
    MARGINS,
    MISTAKES,
    NAME,
    NAMES,
    NOUN,
    PATTERN,
    PRICES,
    ROW_COUNT,
    SECTION_NAMES,
    SHARE,
    SWITCH,
    TABLE,
    TABLES,
    TARGET,
    TEXT,
    THRESHOLD,
    VERDICT,
    Kind,
)
from errdash.problems import InputError, OptionError, flag
from errdash.wording import listed, quoted

READING = "column roles (detected unless given)"
SAMPLING = "how the rows were sampled"
JUDGING = "what to judge"
CHECKING = "checking the labels"
DECISION = "decision threshold (one way at most)"
REJECTION = "reject threshold (one way at most)"
TAKERS = "who takes the doubtful rows (default: a person)"
GATES = "gates (exit status 1 when one fails)"
WORDS = "your own words (JSON keeps the labels)"
REPORT = "HTML report"


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    group: str
    kind: Kind
    help: str
    label: str  # of its field in the dashboard, if it has one

    def checked(self, value: Any) -> Any:
        try:
            return self.kind.check(value)
        except (TypeError, ValueError):
            raise OptionError(self.name, self.kind.wanted, value) from None

    def parsed(self, texts: Sequence[str]) -> Any:
        """The value of a flag or URL parameter, which may have been given several times."""
        try:
            value = self.kind.read(texts)
        except ValueError:
            raise OptionError(self.name, self.kind.wanted, texts[-1]) from None
        return self.checked(value)

    def flags(self, value: Any) -> Iterator[str]:
        if self.kind is SWITCH:
            yield flag(self.name)
            return
        for text in self.kind.write(value):
            yield from [f"{flag(self.name)}={text}"] if text.startswith("-") else [flag(self.name), text]


def _row(group: str, kind: Kind, explanation: str, label: str = "", default: Any = None) -> Any:
    is_compared = kind not in (TABLE, TABLES)  # a DataFrame cannot be; the dataset that it gave tells instead
    metadata = {"row": (group, kind, explanation, label)}
    return field(default=False if kind is SWITCH else default, compare=is_compared, metadata=metadata)


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user asked for, checked once. docs/options.md is written from these rows."""

    truth: str | None = _row(READING, COLUMN, "the true label")
    pred: str | None = _row(READING, COLUMN, "the predicted label")
    probabilities: Sequence[str] | None = _row(READING, COLUMNS, "one column a class, or one of vectors")
    logits: Sequence[str] | None = _row(READING, COLUMNS, "likewise")
    confidence: str | None = _row(READING, COLUMN, "the predicted class's probability")
    score: Sequence[str] | None = _row(READING, COLUMNS, "higher = the positive label; several are several models")
    score_label: str | None = _row(READING, LABEL, "a single score's class, if not the positive label")
    guess_score_label: bool = _row(READING, SWITCH, "tell that class from the file alone")
    wrongness: Sequence[str] | None = _row(READING, COLUMNS, "scoring variants, higher = more likely wrong")
    sureness: Sequence[str] | None = _row(READING, COLUMNS, "likewise, higher = more likely right")
    one_hot: Sequence[str] | None = _row(READING, COLUMNS, "the truth as one 0/1 column a class")
    correct: str | None = _row(READING, COLUMN, "each row is right or wrong, with no classes")
    multi_label: bool = _row(READING, SWITCH, "a row can have several labels")
    classes: Sequence[str] | None = _row(READING, COLUMNS, "the order of numbered labels and unnamed scores")
    column_type: Sequence[str] | None = _row(READING, COLUMN_TYPES, "number, text, date, date-dmy or date-mdy")
    ignore: Sequence[str] | None = _row(READING, COLUMNS, "columns that get no role")
    text: Sequence[str] | None = _row(READING, EACH_COLUMN, "what a row says, or none")
    media: Sequence[str] | None = _row(READING, EACH_COLUMN, "a row's picture or sound, or none")
    media_root: Any = _row(READING, FOLDER, "the one folder for their paths (default: the file's); never for uploads")
    embedding: str | None = _row(READING, COLUMN, "vectors, their columns' prefix, or none")
    unknown: str | None = _row(READING, LABEL, "the truth that means no known class, or none")
    encoding: str | None = _row(READING, NAME, "such as cp1250")
    separator: str | None = _row(READING, CHARACTER, "such as ; or tab")
    truth_file: Any = _row(READING, TABLE, "labels kept apart, joined by id or else by position")
    id: str | None = _row(READING, COLUMN, "the row id")
    count: str | None = _row(READING, COLUMN, "each row stands for that many, or none")
    model_column: str | None = _row(READING, COLUMN, "tells stacked models apart")
    sheet: str | None = _row(READING, NAME, "the sheet of a workbook")
    unanswered: str = _row(READING, VERDICT, "a row without prediction or score (default: wrong)")
    exact_roles: bool = _row(READING, SWITCH, "detect nothing")
    for_file: Sequence[str] | None = _row(
        READING, FILE_OPTIONS, "a role in the Nth file alone; N/NAME: for one model there"
    )

    weight: str | None = _row(SAMPLING, COLUMN, "sampling weights (default: detected), or none")
    prevalence: float | None = _row(SAMPLING, SHARE, "the positive label's share in real use", "Share in real use")
    group: str | None = _row(SAMPLING, COLUMN, "rows sharing a value are dependent (default: a repeating id)")
    no_groups: bool = _row(SAMPLING, SWITCH, "take all rows as independent")
    run: str | None = _row(SAMPLING, COLUMN, "seeds or folds, at most 100 (default: detected); none pools them")
    run_pattern: str | None = _row(SAMPLING, PATTERN, r"files whose names differ only in this (RE2) are runs: seed\d+")

    positive: str | None = _row(
        JUDGING, LABEL, "default: 1, true, yes or positive; else the scored or rarest of two classes"
    )
    variant: str | None = _row(JUDGING, KEY, "the scoring variant (default: confidence)")
    bins: int = _row(JUDGING, BINS, "calibration bins (default: 15)", "Number of bins", 15)
    where: Sequence[str] | None = _row(
        JUDGING, CONDITIONS, 'only these rows, such as "age > 60"; '
        "also =, !=, <, <=, >=, [not] in A,B, is [not] missing, [not] contains WORDS"
    )
    choose_on: Sequence[str] | None = _row(JUDGING, CONDITIONS, "choose rules on these rows; report on the others")
    choose_on_file: Any = _row(JUDGING, TABLES, "choose rules on this labelled file, one for each model")
    by: Sequence[str] | None = _row(JUDGING, EACH_COLUMN, "compare this column's subgroups")
    weak_spots_in: str | None = _row(JUDGING, MISTAKES, "errors, misses (default for a rare class) or false-alarms")
    learn: Any = _row(JUDGING, FEATURE_SETS, "learn a variant from columns, texts or embedding; NAME=A,B names it")
    reference: Any = _row(JUDGING, TABLE, "labelled embeddings to seek neighbours in (default: the other rows)")
    recalibrate: bool = _row(JUDGING, SWITCH, "measure what recalibration would gain")
    model: str | None = _row(JUDGING, NAME, "the model to report on (default: the first)")
    baseline: str | None = _row(JUDGING, NAME, "the model to compare with (default: the first)")
    match_others: bool = _row(
        JUDGING, SWITCH, "thresholds set by hand are for --model; others match its recall or review share"
    )
    keep_going: bool = _row(JUDGING, SWITCH, "note an option that cannot be met, and go on")
    certainty: float = _row(JUDGING, CERTAINTY, "of every guarantee (default: 0.95)", "With certainty", 0.95)

    checked: Any = _row(CHECKING, TABLE, "checked rows: the id or row, and checked_label")
    as_given: bool = _row(CHECKING, SWITCH, "ignore the checked labels")
    to_check: int | None = _row(CHECKING, ROW_COUNT, "draw this many rows to check (default: 300)")

    threshold: float | None = _row(DECISION, THRESHOLD, "flag scores of at least T", "The threshold")
    band: Any = _row(DECISION, BAND, "pass below LOW, flag from HIGH, review between; -inf and inf allowed", "The band")
    best_f1: bool = _row(DECISION, SWITCH, "the best F1")
    fp_cost: Any = _row(
        DECISION, COST, "of a false alarm; costs choose the cheapest, or price another way", "Cost of a false alarm"
    )
    fn_cost: Any = _row(DECISION, COST, "of a miss", "Cost of a miss")
    min_recall: float | None = _row(DECISION, TARGET, "the most precision at this recall", "Recall at least")
    min_precision: float | None = _row(DECISION, TARGET, "the reverse; both make a band", "Precision at least")
    guaranteed: bool = _row(DECISION, SWITCH, "those targets hold on new rows")

    reject_threshold: float | None = _row(REJECTION, THRESHOLD, "in the variant's own units", "The reject threshold")
    review_budget: float | None = _row(REJECTION, BUDGET, "the largest share to review", "Review at most")
    error_cost: Any = _row(REJECTION, COST, "of an error, likewise", "Cost of an error")
    review_cost: Any = _row(REJECTION, COST, "of a review", "Cost of a review")
    max_error: float | None = _row(
        REJECTION, ERROR_RATE, "the guaranteed error rate among accepted rows", "Errors at most"
    )

    defer_to: str | None = _row(TAKERS, NAME, "this model answers them")
    price: Any = _row(TAKERS, PRICES, "what one answer of each model costs")
    set_coverage: float | None = _row(
        TAKERS, COVERAGE, "label sets that hold the truth that often in each class", "Coverage"
    )
    pool_classes: bool = _row(TAKERS, SWITCH, "only over all rows, for smaller sets")

    require: Sequence[str] | None = _row(GATES, CONDITIONS, 'such as "recall.low >= 0.9", or certified')
    fail_if_worse: Sequence[str] | None = _row(GATES, MARGINS, "than the baseline, beyond chance")
    fail_if_worse_in: Sequence[str] | None = _row(GATES, EACH_COLUMN, "also within each subgroup of this column")

    names: Any = _row(WORDS, NAMES, "for the classes, such as 1=fraud,0=genuine")
    row_name: str | None = _row(WORDS, NOUN, "such as payment, or person,people", "One row is a")
    currency: str | None = _row(WORDS, CURRENCY, "of the costs, such as $ or EUR", "Currency")

    title: str | None = _row(REPORT, TEXT, "its heading")
    note: str | None = _row(REPORT, TEXT, "shown under the title")
    sections: Sequence[str] | None = _row(
        REPORT, SECTION_NAMES, "default: classification, errors, rejection, calibration, failures, comparison; "
        "also predictive-values, decision-curve, gains, calibration-slope, sets, labels, rows"
    )


    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            object.__setattr__(self, name, option.default if value is None else option.checked(value))
        for pair in (DECISION_COSTS, REJECT_COSTS):
            if self.has(pair[0]) != self.has(pair[1]):
                raise InputError(f"{listed([flag(name) for name in pair])} go together. Give both.")
        if self.guaranteed and not self.has(*TARGETS):
            raise InputError("--guaranteed needs a target. Give --min-recall, --min-precision or both.")
        if self.no_groups and self.has("group"):
            raise InputError("--group and --no-groups contradict each other. Give one of them.")
        if self.choose_on and self.choose_on_file:
            raise InputError("--choose-on and --choose-on-file each say which rows choose. Give one of them.")
        if self.has("defer_to") and self.has("set_coverage"):
            raise InputError("--defer-to and --set-coverage each say who takes the doubtful rows. Give one of them.")
        target = "min_recall" if self.has("min_recall") else "min_precision"
        for ways in (
            ("threshold", "band", "best_f1", target),
            ("reject_threshold", "review_budget", "max_error"),
        ):
            if len(given := [flag(name) for name in ways if self.has(name)]) > 1:
                raise InputError(f"{listed(given)} each choose the same threshold. Give one of them.")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        if unknown := [quoted(name) for name, value in keywords.items() if name not in OPTIONS and value is not None]:
            raise InputError(f"There is no option {listed(unknown)}. Choose from {', '.join(OPTIONS)}.")
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def changed(self, values: Mapping[str, Any]) -> "Options":
        """None puts an option back to its default."""
        return replace(self, **values)

    def only(self, *names: str) -> "Options":
        """Return these options, with all others at their defaults."""
        return Options(**self.given(*names))

    def has(self, *names: str) -> bool:
        return any(getattr(self, name) is not None and getattr(self, name) is not False for name in names)

    @property
    def flags_by_cost(self) -> bool:
        """Costs choose a threshold only where nothing else does."""
        return tuple(self.given(*DECISION_OPTIONS)) == DECISION_COSTS

    @property
    def reviews_by_cost(self) -> bool:
        return tuple(self.given(*REJECT_OPTIONS)) == REJECT_COSTS

    @property
    def chooses_by_rows(self) -> bool:
        """Whether a threshold in force was found in the rows, and not set by hand."""
        has_target = self.has(*TARGETS, "best_f1", "max_error", "review_budget", "set_coverage")
        return has_target or self.flags_by_cost or self.reviews_by_cost

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that are not at their defaults."""
        values = {name: getattr(self, name) for name in names if self.has(name)}
        usual = {name: OPTIONS[name].default for name in values}
        return {name: value for name, value in values.items() if usual[name] is None or value != usual[name]}


# fmt: on
OPTIONS = {row.name: Option(row.name, row.default, *row.metadata["row"]) for row in fields(Options)}


def names_in(*groups: str) -> tuple[str, ...]:
    return tuple(name for name, option in OPTIONS.items() if option.group in groups)


DECISION_OPTIONS, REJECT_OPTIONS = names_in(DECISION), names_in(REJECTION)
TAKER_OPTIONS = names_in(TAKERS)
TARGETS = ("min_recall", "min_precision")
DECISION_COSTS, REJECT_COSTS = ("fp_cost", "fn_cost"), ("error_cost", "review_cost")
COSTS = (*DECISION_COSTS, *REJECT_COSTS)


def parse_option(name: str, text: str) -> Any:
    """The reverse of `write_option`. Anything that it could not have written is an InputError."""
    option = OPTIONS[name]
    try:
        texts = json.loads(text) if option.kind.repeats else [text]
        "".join(texts).encode()  # JSON can hold more than text, and half a character
    except (TypeError, ValueError, RecursionError):
        texts = None
    if not isinstance(texts, list) or (option.kind is SWITCH and text.lower() not in ("1", "true")):
        raise InputError("It cannot be read.")
    return option.parsed(texts)


def write_option(name: str, value: Any) -> str | None:
    """Return a value as a link or a project holds it."""
    kind = OPTIONS[name].kind
    texts = [] if value is None or value is False else kind.write(value)
    return None if not texts else json.dumps(texts, ensure_ascii=False) if kind.repeats else texts[0]


def parse_column_names(wanted: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Names from texts like "a,b", where a comma may also be part of a name."""
    return tuple(
        name for text in wanted for name in ([text] if text in known else map(str.strip, text.split(","))) if name
    )
