"""Conformal label sets as a part of the Policy. A row is accepted where its set is just the predicted label."""

import json
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from errdash.data import scores
from errdash.data.cache import Keyed, cached
from errdash.data.dataset import Dataset
from errdash.data.sampling import assign_folds, require_groups
from errdash.metrics import conformal
from errdash.metrics.arrays import Array, blocks
from errdash.options import Options
from errdash.policy.policy import Policy
from errdash.policy.tuning import Tuning
from errdash.problems import InputError, Unavailable, Uncertified
from errdash.wording import plain_percent, quote_list, quoted

FOLDS = 10
NO_PROBABILITY = -1.0  # of a row without an answer. It reaches no threshold, so its set is empty


@dataclass(frozen=True, eq=False)
class CrossFit(Keyed):
    """Thresholds for the very rows that calibrated the sets: each fold's come from the other folds."""

    file: Hashable  # the key of the rows' origin, which no other reading of any file has
    folds: Array  # by position in that origin. A row that calibrated nothing has FOLDS
    thresholds: Array  # (FOLDS + 1, classes). The last are those from all the rows
    key: Hashable = field(init=False, default_factory=object)


@dataclass(frozen=True)
class LabelSets:
    """A label is in a row's set where its probability is at least that label's threshold.

    On average over calibration sets, the set holds the truth for `target` of each class's rows. For the classes in
    `shared`, that holds only over their rows together. It is no promise with a certainty.
    """

    target: float
    classes: tuple[str, ...]  # the model's own. Any other label is in no set
    thresholds: tuple[float, ...]  # one for each of `classes`
    shared: tuple[str, ...] = ()
    cross_fit: CrossFit | None = None  # only where no rows were set apart. It is never saved

    @property
    def is_pooled(self) -> bool:
        """Whether all classes share one threshold."""
        return len(self.shared) == len(self.classes)

    def for_new_rows(self) -> "LabelSets":
        """Return what a rule saves."""
        return replace(self, cross_fit=None)

    def members(self, dataset: Dataset) -> Iterator[tuple[slice, Array]]:
        """Yield each block of rows with its sets, as booleans of shape (rows, `dataset.classes`)."""
        require_probabilities(dataset)
        thresholds, folds = self._list_thresholds(dataset)
        for block in blocks(len(dataset), len(dataset.classes)):
            yield block, _read_probabilities(dataset, block) >= thresholds[0 if folds is None else folds[block]]

    def sizes(self, dataset: Dataset) -> Array:
        """Return the number of labels in each row's set."""
        return summarise_sets(dataset, self).sizes

    def covers(self, dataset: Dataset) -> Array:
        """Return whether each row's set holds its truth."""
        return summarise_sets(dataset, self).is_covered

    def accepts(self, dataset: Dataset) -> Array:
        """Return whether each row's set is exactly the model's prediction."""
        return summarise_sets(dataset, self).is_accepted

    def list_sets(self, dataset: Dataset) -> list[list[str]]:
        """Return the labels in each row's set. They need not include the model's prediction."""
        labels = np.array(dataset.classes, object)
        return [labels[is_member].tolist() for _, members in self.members(dataset) for is_member in members]

    def write_sets(self, dataset: Dataset) -> list[str]:
        """Return each row's set as a JSON list."""
        return [json.dumps(label_set, ensure_ascii=False) for label_set in self.list_sets(dataset)]

    def _list_thresholds(self, dataset: Dataset) -> tuple[Array, Array | None]:
        """Return lines of thresholds for the dataset's classes, and each row's line if there are several."""
        lines, folds, origin = np.array([self.thresholds]), None, dataset.origin
        if self.cross_fit is not None and origin is not None and origin.rows.key == self.cross_fit.file:
            lines, folds = self.cross_fit.thresholds, self.cross_fit.folds[_find_positions(dataset)]
        places = {label: place for place, label in enumerate(self.classes)}
        with_never = np.column_stack([lines, np.full(len(lines), np.inf)])
        return with_never[:, [places.get(label, -1) for label in dataset.classes]], folds


@dataclass(frozen=True, eq=False)
class SetSummary:
    """What every figure needs of each row's set."""

    sizes: Array
    is_covered: Array  # all false where there is no truth
    is_accepted: Array


@cached
def summarise_sets(dataset: Dataset, sets: LabelSets) -> SetSummary:
    sizes, is_covered = np.empty(len(dataset), np.int32), np.zeros(len(dataset), bool)
    predicted, is_accepted = scores.require_predicted(dataset.output), np.empty(len(dataset), bool)
    for block, members in sets.members(dataset):
        sizes[block] = np.count_nonzero(members, axis=1)
        is_accepted[block] = (sizes[block] == 1) & (members.argmax(axis=1) == predicted[block])
        if dataset.true_codes is not None:
            is_covered[block] = scores.pick_columns(members, dataset.truth[block])
    return SetSummary(sizes, is_covered, is_accepted)


def require_probabilities(dataset: Dataset) -> None:
    """Raise where the rows can have no label sets."""
    if dataset.is_graded:
        reason = "this file says only whether each row is right"
    elif dataset.labels is not None:
        reason = "a row of this file can have several true labels"
    elif dataset.sample is not None:
        reason = "an engine counts one score at a time. Load a sample of the rows instead"
    elif scores.has_distribution(dataset.output):
        return
    elif (single := dataset.output.single_score) is not None and single.kind == "raw":
        reason = f"{quoted(single.column)} is a raw score"
    else:
        reason = scores.explain_missing_class_score(dataset.output)
    raise Unavailable(f"Label sets need one true class a row, and a probability for every class; {reason}.")


def fit_label_sets(tuning: Tuning, policy: Policy, options: Options) -> LabelSets:
    """Calibrate the sets that `options.set_coverage` asks for. `policy` has the parts that were fitted before."""
    assert options.set_coverage is not None
    require_probabilities(tuning.rows)
    if policy.decision is not None or policy.rejection is not None:
        other = "a decision threshold" if policy.decision is not None else "a reject threshold"
        raise InputError(f"Label sets and {other} each say what a row's answer is. Choose one.", "set_coverage")
    tuning.refuse_training_rows(is_guaranteed=True)
    return _calibrate(tuning.rows, options.set_coverage, options.pool_classes, is_cross_fitted=not tuning.origin)


@cached
def _calibrate(rows: Dataset, target: float, is_pooled: bool, *, is_cross_fitted: bool) -> LabelSets:
    # A row of an unknown class can be in no set, so it moves no threshold.
    known = np.setdiff1d(np.arange(len(rows.classes)), rows.unknown_classes)
    index = np.flatnonzero(np.isin(rows.truth, known))
    labels, sampling = np.array(rows.classes, object)[known], rows.sampling.take(index)
    truth = np.searchsorted(known, rows.truth[index]).astype(rows.truth.dtype)

    _require_enough(rows, conformal.count_units(np.zeros_like(truth), 1, sampling)[0], target)
    is_shared = is_pooled | conformal.find_sharing_classes(truth, len(known), sampling, target)
    pools = np.where(is_shared, is_shared.argmax(), np.arange(len(known))).astype(truth.dtype)
    calibration = conformal.CalibrationSet.of(_read_true_probabilities(rows)[index], pools[truth], len(known), sampling)
    mass = np.ones(len(index), np.int64) if sampling.mass is None else sampling.mass
    thresholds = calibration.find_thresholds(mass, target)[pools]
    if len(unreachable := labels[thresholds == NO_PROBABILITY]):
        cause = f"The model leaves so many rows of {quote_list(unreachable)} unanswered"
        raise Uncertified(f"{cause} that no set holds the truth for {plain_percent(target)}. Ask for less.")
    sets = LabelSets(target, tuple(labels), tuple(thresholds.tolist()), tuple(labels[is_shared]))
    if not is_cross_fitted:
        return sets

    require_groups(rows, FOLDS, "Cross-fitting label sets")
    folds = assign_folds(rows, FOLDS)
    # In a table of counts, one of a line's equal rows is held out, and stands for them all.
    held_out = mass if sampling.counts is None or sampling.groups is not None else mass / sampling.counts
    by_fold = [calibration.find_thresholds(mass - held_out * (folds[index] == fold), target) for fold in range(FOLDS)]
    return replace(sets, cross_fit=_make_cross_fit(rows, folds, np.vstack([np.array(by_fold)[:, pools], thresholds])))


def _require_enough(rows: Dataset, units: float, target: float) -> None:
    needed = conformal.count_rows_needed(target)
    if units < needed:
        have = "there are" if rows.sampling.is_simple else "with their weights or groups, these count as"
        cause = f"Sets with a coverage of {plain_percent(target)} need {needed:,} rows to calibrate on"
        raise Uncertified(f"{cause}, and {have} {int(units):,}. Add rows, or ask for less.")


def _make_cross_fit(rows: Dataset, folds: Array, thresholds: Array) -> CrossFit:
    assert rows.origin is not None
    by_position = np.full(len(rows.origin.rows), FOLDS, np.int8)
    by_position[_find_positions(rows)] = folds
    return CrossFit(rows.origin.rows.key, by_position, thresholds.clip(0))  # no fold answers an unanswered row


def _find_positions(rows: Dataset) -> Array | slice:
    assert rows.origin is not None
    return slice(None) if rows.origin.positions is None else rows.origin.positions


def _read_probabilities(dataset: Dataset, block: slice) -> Array:
    probabilities = scores.probability_block(dataset.output, block).clip(0, 1)
    if dataset.output.unscored is not None:
        probabilities[dataset.output.unscored[block]] = NO_PROBABILITY
    return probabilities


def _read_true_probabilities(rows: Dataset) -> Array:
    """Read as `members` reads them, to the last bit, so that the row which sets a threshold reaches it."""
    return scores.compute_by_block(
        rows.output, lambda block: scores.pick_columns(_read_probabilities(rows, block), rows.truth[block])
    )
