"""A selection: the rows that a mark stands for, as conditions on the user's columns and on errdash's own.

errdash's own columns begin with @. A column of the file that has the very same name comes first.

    @truth, @prediction   a label, under the decision in force. No prediction inside a band or without an answer
    @outcome              right or wrong; missing inside a band. No answer is wrong
    @cell                 tp, fp, fn or tn, as `Decisions.counts` has it: a band's rows are not flagged
    @zone                 pass, flag or review, as `Decisions.routed_zones` has it: by the decision rule alone
    @decision             accept, pass, flag or review, by the whole policy
    @score                the positive label's score, in the units shown
    @probability          the positive label's probability, as calibration bins it
    @top_probability      the probability of the model's prediction, likewise
    @KEY                  the scoring variant of that key, in the units shown; missing inside a band. Where a page
                          shows confidence or margin as doubt, that is @KEY_doubt: `name_variant_column` knows which
    @error_score          what the reject rule cuts, in its units; missing inside a band and on rows that trained it
    @change               fixed, broken or same: the focus against the baseline, or else the baseline's only rival
    @change of MODEL      the same for any rival
    @suspect              the label as given, where it looks wrong: the suspects up to the point to stop at
    @suggestion           the label that is suggested for those rows
    @cluster              the number of the row's cluster in the embedding; missing without a vector
    @copies               a number that identical rows share, where their labels as given differ

A row without a score has none in any of these, but for @error_score, where it is the most doubtful.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from errdash.data.cache import cached
from errdash.data.conditions import Condition, Where, match_dataset
from errdash.data.dataset import Dataset
from errdash.evaluation.label_columns import compute_label_column, word_label_condition
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.own_columns import (
    CELLS,
    LABEL_COLUMNS,
    LabelColumn,
    ScoreColumn,
    compute_changes,
    compute_column,
)
from errdash.metrics.arrays import Array
from errdash.problems import InputError, Unavailable
from errdash.schema.labels import find_label
from errdash.wording import capital, quote_list, quoted, shortened

if TYPE_CHECKING:
    from errdash.evaluation.evaluation import Evaluation

CHANGE_OF = "@change of "
CELL_WORDS = dict(zip(CELLS, ("true negative", "false negative", "false positive", "true positive"), strict=True))
_MISSING_WORDS = {
    ("prediction", "is missing"): "there is no prediction",
    ("prediction", "is not missing"): "there is a prediction",
    ("outcome", "is missing"): "score is inside the band",
    ("outcome", "is not missing"): "score is outside any band",
}


@dataclass(frozen=True)
class WordedCondition(Condition):
    """A condition on one of errdash's own columns, which reads in plain words wherever a filter is named."""

    words: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.words


def is_own_column(name: str, *datasets: Dataset) -> bool:
    return name.startswith("@") and not any(name in dataset.table for dataset in datasets)


def match_selection(evaluation: "Evaluation", selection: Where) -> Array:
    """Return which of the focus model's single test rows are selected."""
    model = evaluation.focus.single_rows
    is_selected = np.ones(len(model.test_rows), bool)
    own = [condition for condition in selection if is_own_column(condition.column, model.test_rows)]
    if others := tuple(condition for condition in selection if condition not in own):
        is_selected &= _match_file_columns(model.test_rows, others)
    for condition in own:
        if _is_change(condition):
            baseline, rival = evaluation.baseline, _find_rival(evaluation, condition.column)
            is_selected &= _match_change(model, baseline.single_rows, rival.single_rows, condition)
        elif condition.column in LABEL_COLUMNS:
            is_selected &= compute_label_column(evaluation, condition.column).match(condition)
        else:
            is_selected &= _match_own_column(model, condition)
    return is_selected


@cached
def _match_file_columns(rows: Dataset, where: Where) -> Array:
    return match_dataset(rows, where)


@cached
def _match_own_column(model: ModelEvaluation, condition: Condition) -> Array:
    column = compute_column(model, condition.column)
    if condition.column == "@truth" and not set(condition.texts) <= set(model.test_rows.classes):
        # One thresholded score among many classes leaves "X" and "not X", which the matrix then shows.
        relabelled = model.decisions.relabelled_rows
        if set(condition.texts) <= set(relabelled.classes):
            column = LabelColumn(relabelled.truth, relabelled.classes)
    return column.match(condition)


@cached
def _match_change(
    model: ModelEvaluation, baseline: ModelEvaluation, rival: ModelEvaluation, condition: Condition
) -> Array:
    return compute_changes(model, baseline, rival).match(condition)


def _is_change(condition: Condition) -> bool:
    return condition.column == "@change" or condition.column.startswith(CHANGE_OF)


def _find_rival(evaluation: "Evaluation", column: str) -> ModelEvaluation:
    rivals = {model.name: model for model in evaluation.rivals}
    if not rivals:
        raise Unavailable("A row is fixed or broken only against another model. Add a second one.", "where")
    name = column.removeprefix(CHANGE_OF) if column.startswith(CHANGE_OF) else evaluation.focus.name
    if name in rivals:
        return rivals[name]
    if column == "@change" and len(rivals) == 1:
        return evaluation.rivals[0]
    remedy = f'Write "{CHANGE_OF}MODEL", with one of {quote_list(rivals, 20)}.'
    raise Unavailable(f"Which model is set against the baseline, {quoted(evaluation.baseline.name)}? {remedy}", "where")


def find_compared_model(evaluation: "Evaluation", selection: Where) -> ModelEvaluation | None:
    """Return the model that a selection of fixed or broken rows sets against the focus model."""
    change = next(filter(_is_change, selection), None)
    if change is None or not is_own_column(change.column, evaluation.focus.single_rows.test_rows):
        return None
    rival = _find_rival(evaluation, change.column)
    return evaluation.baseline if rival.name == evaluation.focus.name else rival


def name_rivals(evaluation: "Evaluation", selection: Where) -> Where:
    """Return the selection with @change spelled out, so that it means the same whichever model it is tested on."""
    return tuple(
        replace(condition, column=CHANGE_OF + _find_rival(evaluation, condition.column).name)
        if _is_change(condition)
        else condition
        for condition in selection
    )


def describe_selection(evaluation: "Evaluation", selection: Where) -> str:
    """Return a heading in plain words, such as "Truth is cat, predicted dog"."""
    if not selection:
        return evaluation.focus.words.fill("All {rows}")
    phrases: list[str] = []
    for condition in word_conditions(evaluation, selection):
        phrase = str(condition)
        if isinstance(condition, WordedCondition) and not _is_change(condition):  # names keep their letter case
            if condition.column == "@prediction" and condition.relation in ("=", "in"):
                phrase = "predicted" + phrase.removeprefix("prediction is")
            phrase = phrase if phrases else capital(phrase)
        phrases.append(phrase)
    return ", ".join(phrases)


def word_conditions(evaluation: "Evaluation", selection: Where) -> Where:
    """Return the same conditions, with plain words for those on errdash's own columns."""
    rows = evaluation.focus.single_rows.test_rows
    return tuple(
        WordedCondition(condition.column, condition.relation, condition.value, _word_condition(evaluation, condition))
        if is_own_column(condition.column, rows)
        else condition
        for condition in selection
    )


def _word_condition(evaluation: "Evaluation", condition: Condition) -> str:
    """Return a clause to follow "the rows where". One that cannot be tested is named as it was typed."""
    model, subject = evaluation.focus.single_rows, condition.column.removeprefix("@")
    try:
        if _is_change(condition):
            return _word_change(evaluation, condition)
        if condition.column in LABEL_COLUMNS:
            return word_label_condition(model.words, condition)
        column = compute_column(model, condition.column)
        if isinstance(column, ScoreColumn):
            return _word_score(model, condition, column)
    except (InputError, ValueError):
        return str(Condition(subject, condition.relation, condition.value))
    if condition.relation.endswith("missing"):
        return _MISSING_WORDS.get((subject, condition.relation), f"{subject} {condition.relation}")
    codes = [find_label(column.labels, text) for text in condition.texts]
    values = [text if code is None else column.labels[code] for text, code in zip(condition.texts, codes, strict=True)]
    if subject in ("truth", "prediction"):
        values = [shortened(name) for name in model.words.each(values)]
    if subject == "zone":
        return f"decision rule {_word_values(condition, values).replace('is', 'says', 1)}"
    if subject == "cell" and condition.relation == "in" and set(values) in ({"tp", "fp"}, {"fn", "tn"}):
        return f"prediction is {'' if 'tp' in values else 'not '}{shortened(model.words.name(model.label))}"
    if subject == "cell":
        values = [f"a {CELL_WORDS.get(value, value)}" for value in values]
    clause = f"{'prediction' if subject in ('outcome', 'cell') else subject} {_word_values(condition, values)}"
    return f"{clause} for {shortened(model.words.name(model.label))}" if subject == "cell" else clause


def _word_values(condition: Condition, values: list[str]) -> str:
    return f"{'is' if condition.relation in ('=', 'in') else 'is not'} {' or '.join(values)}"


def _word_score(model: ModelEvaluation, condition: Condition, column: ScoreColumn) -> str:
    name = model.words.scored(column.scale.name)
    if condition.column == "@probability":
        name = f"P({shortened(model.words.name(model.label), 24)})"
    # Twelve digits drop the float noise of a bin's edge, and keep what anyone would type.
    numbers = ", ".join(f"{float(text):.12g}" for text in condition.texts)
    return f"{name} {condition.relation} {numbers}".strip()


def _word_change(evaluation: "Evaluation", condition: Condition) -> str:
    baseline, rival = shortened(evaluation.baseline.name), shortened(_find_rival(evaluation, condition.column).name)
    if condition.relation == "=" and (change := condition.texts[0].lower()) in ("fixed", "broken"):
        now, before = ("right", "wrong") if change == "fixed" else ("wrong", "right")
        return f"{rival} is {now} but {baseline} is {before}"
    test = _word_values(condition, list(condition.texts)) if condition.texts else condition.relation
    return f"the change from {baseline} to {rival} {test}"
