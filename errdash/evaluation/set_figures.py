"""What label sets do on some labelled rows, and what they promise of new ones."""

from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, charge_unscored, class_totals
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.policy.label_sets import LabelSets
from errdash.problems import Unavailable
from errdash.wording import listed, plain_percent

MOST_NAMED = 3


@dataclass(frozen=True)
class ClassFigures:
    label: str
    rows: float  # weighted
    coverage: Estimate
    mean_size: float


@dataclass(frozen=True)
class SetFigures:
    sets: LabelSets
    coverage: Estimate  # of all rows. One without an answer, or of an unknown class, is never covered
    known_coverage: Estimate  # of the rows of the model's classes, which the promise is about
    mean_size: Estimate
    single_share: Estimate
    single_accuracy: Estimate  # of the rows with one label
    accepted_share: Estimate  # the rows whose one label is the model's prediction
    accepted_accuracy: Estimate
    empty_share: Estimate
    unknown_share: float
    classes: tuple[ClassFigures, ...]  # the model's own, as far as they have rows


def measure_model_sets(model: ModelEvaluation) -> SetFigures:
    if model.policy.label_sets is None:
        raise model.problem_with("taker") or Unavailable("This needs label sets.", "set_coverage")
    return measure_sets(model.test_rows, model.policy.label_sets)


@cached
def measure_sets(rows: Dataset, sets: LabelSets) -> SetFigures:
    sampling, sizes, is_covered = rows.sampling, sets.sizes(rows), sets.covers(rows)
    charged_sizes = charge_unscored(rows, sizes.astype(float))  # or unanswered rows would make the sets look small
    totals, size = class_totals(rows), len(rows.classes)
    coverages = sampling.shares(is_covered, rows.truth, size)
    label_totals = np.bincount(rows.truth, charged_sizes * (1 if sampling.mass is None else sampling.mass), size)
    is_known = np.isin(rows.classes, sets.classes)
    classes = tuple(
        ClassFigures(rows.classes[code], totals[code].item(), coverages[code], float(label_totals[code] / totals[code]))
        for code in np.flatnonzero(is_known & (totals > 0))
    )
    return SetFigures(
        sets=sets,
        coverage=sampling.share(is_covered),
        known_coverage=sampling.share(is_covered, is_known[rows.truth], "No row is of one of the model's classes."),
        mean_size=mean_loss(charged_sizes, sampling) if charged_sizes.any() else Estimate(0.0),
        single_share=sampling.share(sizes == 1),
        single_accuracy=sampling.share(is_covered, sizes == 1, "No set has exactly one label."),
        accepted_share=sampling.share(sets.accepts(rows)),
        accepted_accuracy=sampling.share(is_covered, sets.accepts(rows), "No row is accepted."),
        empty_share=sampling.share(sizes == 0),
        unknown_share=float(totals[~is_known].sum() / totals.sum()),
        classes=classes,
    )


def describe_promise(sets: LabelSets, words: Words) -> str:
    """Return what conformal prediction gives, and for which classes."""
    target = plain_percent(sets.target)
    promise = f"On {words.rows} like those it was chosen on, a set holds the truth for at least {target}"
    average = "That is an average over many such choices, not a promise with a certainty."
    if sets.is_pooled:
        return f"{promise} in the model's classes together, but not in each class. {average}"
    if not sets.shared:
        return f"{promise} in each of the model's classes. {average}"
    shared = listed([words.label(label) for label in sets.shared], MOST_NAMED)
    others = f"For lack of {words.rows}, {shared} share a threshold, so it holds for them only together."
    return f"{promise} in each class with its own threshold. {others} {average}"
