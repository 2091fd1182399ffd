"""The true figures, as the checks of a drawn sample estimate them. JSON key: `label_check.estimated`."""

from dataclasses import dataclass

import numpy as np

from errdash.analyses.labels.sample import SELECTED, Answers, list_distinct_rows, pair_rows, reveal_codes
from errdash.data.cache import cached
from errdash.data.verdicts import Draw
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import strata, true_rates
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.metrics.true_rates import Changes, CheckedRows
from errdash.problems import Unavailable
from errdash.render.plain_data import Json
from errdash.study.row_keys import find_repeats, find_rows, name_subject

BY_PREVALENCE = "A share in real use weighs each {row} by its label, which is what is in doubt. Choose none."
NOT_PAIRED = "The two models are not judged on the same {rows} and labels."


@dataclass(frozen=True)
class TrueFigures:
    drawn: int  # without the rows that were known before
    answered: int
    counted: int  # the first of them, which were checked in order
    unsettled: int  # of those counted: "cannot tell", disputed or skipped
    figures: dict[str, Estimate]  # accuracy; with a positive label also precision and recall
    checks_to_halve: int | None = None  # the margin of the accuracy


@dataclass(frozen=True, eq=False)
class _Sample:
    rounds: list[strata.Round]
    checked: CheckedRows


def list_draws(model: ModelEvaluation) -> list[Draw]:
    """Return the draws that are about this model's truth."""
    if not model.verdicts.draws:
        return []
    about = name_subject(model.test_rows)
    return [draw for draw in model.verdicts.draws if draw.about == about]


@cached
def estimate_true_figures(model: ModelEvaluation) -> TrueFigures | None:
    """Return None until a row of a drawn sample has been checked. A figure that cannot be given says why."""
    draws, log = list_draws(model), model.verdicts
    sampled = [
        draw for draw, is_sampled in zip(draws, strata.mark_sampled(reveal_codes(draws)), strict=True) if is_sampled
    ]
    answered = sum(draw.subject in log.standing for draw in sampled)
    if not answered:
        return None
    names = ("accuracy", "precision", "recall") if model.has_positive else ("accuracy",)
    try:
        sample, answers = _find_sample(model), Answers.of(model)
    except Unavailable as gap:
        return TrueFigures(len(sampled), answered, 0, 0, dict.fromkeys(names, Estimate.undefined(gap.message)))
    counts = {
        "accuracy": (answers.count_accuracy, "No {row} is decided."),
        "precision": (answers.count_precision, "No {row} is flagged."),
        "recall": (answers.count_recall, "No {row} has the positive label."),
    }
    changes = {name: _find_changes(model, sample, counts[name][0]) for name in names}
    figures = {name: _estimate(model, sample, changes[name], counts[name][1]) for name in names}
    counted = np.concatenate([drawn.places[drawn.strata != strata.KNOWN] for drawn in sample.rounds])
    accuracy = figures["accuracy"].value
    more = None if accuracy is None else true_rates.count_checks_to_halve(sample.rounds, changes["accuracy"], accuracy)
    unsettled = int(np.count_nonzero(~sample.checked.is_settled[counted]))
    return TrueFigures(len(sampled), answered, len(counted), unsettled, figures, more)


def estimate_true_difference(model: ModelEvaluation, baseline: ModelEvaluation) -> Estimate:
    """Return this model's true accuracy less the baseline's. The same checks serve both, so errors cancel."""
    rows, others = model.given_rows, baseline.given_rows
    pairs = pair_rows(rows, others)
    if pairs is None or not np.array_equal(_get_weights(model), _get_weights(baseline)[pairs]):
        return Estimate.undefined(model.words.fill(NOT_PAIRED))
    if model.policy.band or baseline.policy.band:
        return Estimate.undefined(model.words.fill("Under a band, each model decides other {rows}."))
    try:
        sample, ours, theirs = _find_sample(model), Answers.of(model), Answers.of(baseline)
    except Unavailable as gap:
        return Estimate.undefined(gap.message)
    recode = np.array([others.classes.index(label) for label in rows.classes])

    def count_difference(index: Array, labels: Array) -> tuple[Array, Array]:
        gain = ours.mark_right(index, labels).astype(np.int8) - theirs.mark_right(pairs[index], recode[labels])
        return gain, np.ones_like(gain)

    return _estimate(model, sample, _find_changes(model, sample, count_difference), NOT_PAIRED, floor=-1)


def _get_weights(model: ModelEvaluation) -> Array:
    weights = model.test_rows.sampling.weights
    return np.ones(len(model.test_rows)) if weights is None else weights


def _find_sample(model: ModelEvaluation) -> _Sample:
    if model.selection:
        raise Unavailable(SELECTED)
    if model.options.prevalence is not None:
        raise Unavailable(model.words.fill(BY_PREVALENCE))
    draws, log = list_draws(model), model.verdicts
    keys = [draw.row_key for draw in draws]
    is_answered = np.array([draw.subject in log.standing for draw in draws], bool)
    is_settled = np.array([log.labels.get(draw.subject) in model.test_rows.classes for draw in draws], bool)
    # A sample of more rows than the filter leaves is a sample of those too.
    wider = (model.test_rows, model.unfiltered_test_rows, model.all_rows, model.file_rows)
    frames = [(len(list_distinct_rows(rows)), find_rows(rows, keys) >= 0) for rows in wider]
    rounds, reason = strata.select_rounds(reveal_codes(draws), is_answered, is_settled, frames)
    if not rounds:
        raise Unavailable(model.words.fill(reason))
    places, positions = find_repeats(model.test_rows, keys)
    return _Sample(rounds, CheckedRows(len(draws), places, positions, model.test_rows.truth[positions], is_settled))


def _find_changes(model: ModelEvaluation, sample: _Sample, count: true_rates.Count) -> Changes:
    rows = model.given_rows
    return Changes.of(count, rows.truth, len(rows.classes), rows.sampling.weights, sample.checked)


def _estimate(model: ModelEvaluation, sample: _Sample, changes: Changes, otherwise: str, floor: float = 0) -> Estimate:
    estimate = true_rates.estimate_rate(sample.rounds, changes, otherwise, floor)
    return estimate if estimate.reason is None else Estimate.undefined(model.words.fill(estimate.reason))


def difference_to_json(baseline: ModelEvaluation, model: ModelEvaluation) -> Json:
    """Return a pairing's `estimated_difference`, or no key until a drawn sample has been checked."""
    if estimate_true_figures(model) is None:
        return {}
    return {"estimated_difference": estimate_true_difference(model, baseline).to_dict()}


def to_json(model: ModelEvaluation) -> Json | None:
    found = estimate_true_figures(model)
    if found is None:
        return None
    return {
        **{name: estimate.to_dict() for name, estimate in found.figures.items()},
        "drawn": found.drawn,
        "counted": found.counted,
        "unsettled": found.unsettled,
        "checks_to_halve": found.checks_to_halve,
    }
