"""Where a model got worse than its baseline: the search for weak spots, in the rows that broke against those fixed.

Slices are found on one half of the rows. One is confirmed if more rows broke there than were fixed, on the other half,
after Holm's correction. If the model is worse as a whole, a slice must also have lost more than the other rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.failures.slices import LEVEL, Search, Trial, is_explained, list_trials
from errdash.analyses.worse.changes import Changes, match_slice
from errdash.data.cache import cached
from errdash.data.conditions import Condition, Where, describe_filter
from errdash.data.dataset import Dataset, error_mask
from errdash.data.derived_columns import split_measure
from errdash.evaluation import runs
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.selection import CHANGE_OF
from errdash.metrics import gaps, significance
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, OverRuns
from errdash.problems import Unavailable
from errdash.render.plain_data import Json
from errdash.render.targets import Target

AS_MANY_AS_FIXED = 0.5  # the share of the changed rows that broke, where neither model is better


@dataclass(frozen=True)
class WorseSlice:
    """Its figures are of all its rows that both models decide; only `p_adjusted` is of the held-out half."""

    where: Where
    columns: list[str]  # the file's own, and @truth
    rows: int
    broken: int
    fixed: int
    baseline_accuracy: Estimate
    accuracy: Estimate
    difference: Estimate  # the model's accuracy minus the baseline's
    p_adjusted: float
    target: Target  # its broken rows


def find_worse_slices(baseline: ModelEvaluation, model: ModelEvaluation) -> list[WorseSlice]:
    """Return the confirmed slices, the largest fall first. Raise `Unavailable` where the models allow no search."""
    return _find_worse_slices(model, baseline)


@cached
def _find_worse_slices(model: ModelEvaluation, baseline: ModelEvaluation) -> list[WorseSlice]:
    pair = Comparison.of(baseline, model)
    changes = Changes.of(pair)
    if not (changes.list_columns() or changes.list_texts()) or not (changes.losses > 0).any():
        return []
    tested = _test_shortlist(changes)
    if (with_runs := pair.samples or pair).design is not None:
        tested = {where: max(p, _test_over_runs(with_runs, changes, where)) for where, p in tested.items()}
    adjusted = zip(tested, significance.holm(list(tested.values())), strict=True)
    slices = [_measure_slice(with_runs, changes, where, p) for where, p in adjusted if p < LEVEL]
    # The copies of texts, which the test leaves out, can outweigh a loss.
    losing = [spot for spot in slices if (spot.difference.value or 0) < 0]
    return sorted(losing, key=lambda spot: spot.difference.value or 0)


def is_worse_overall(changes: Changes) -> bool:
    changed = np.flatnonzero(changes.losses)
    return significance.compute_sign_p(changes.losses[changed], changes.sampling.take(changed)) < LEVEL


def _test_shortlist(changes: Changes) -> dict[Where, float]:
    """Return the slices that one half of the rows suggests, each with its p-value on the other half."""
    # Unless the whole is worse, the rows that did not change say nothing, and most of the work is spared.
    needs_all_rows = is_worse_overall(changes)
    index = None if needs_all_rows else np.flatnonzero(changes.losses)
    rows, losses = changes.take_rows(index), changes.losses if index is None else changes.losses[index]
    searches = [Search(rows, losses > 0, losses != 0, AS_MANY_AS_FIXED)]
    if needs_all_rows:  # with few fixed rows to set them against, the broken ones must stand out among all
        searches.append(Search(rows, losses > 0, changes.is_decided))
    p_values = {}
    for trial in _merge_shortlists(searches, changes):
        unseen = np.flatnonzero(trial.tested & trial.inside)
        p_values[trial.where] = significance.compute_sign_p(losses[unseen], rows.sampling.take(unseen))
        if needs_all_rows:
            against_rest = _test_against_rest(rows, losses, trial.inside, searches[0].held_out & changes.is_decided)
            p_values[trial.where] = max(p_values[trial.where], against_rest)
    return p_values


def _merge_shortlists(searches: list[Search], changes: Changes) -> list[Trial]:
    """Return the searches' trials, less those that a better one of another search explains."""
    columns, texts = changes.list_columns(), changes.list_texts()
    found = [(trial, search) for search in searches for trial in list_trials(search, columns, texts)]
    kept: dict[Trial, Search] = {}
    for trial, search in sorted(found, key=lambda entry: -entry[0].merit):
        if not is_explained(trial, [other for other in kept if kept[other] is not search], search.rows):
            kept[trial] = search
    return list(kept)


def _test_against_rest(rows: Dataset, losses: Array, inside: Array, tested: Array) -> float:
    """Return the one-sided p-value for "the slice lost more than the other rows"."""
    unseen = np.flatnonzero(tested)
    _, gap = gaps.compare_with_rest(losses[unseen], inside[unseen].view(np.int8), 2, rows.sampling.take(unseen))
    return gap.p if gap and gap.inside > gap.rest else 1.0


def _find_members(changes: Changes, where: Where) -> Array:
    return np.flatnonzero(match_slice(changes.model.test_rows, where) & changes.is_decided)


def _compare_slice(pair: Comparison, changes: Changes, where: Where, index: Array) -> Difference:
    """Return the change in accuracy on these rows of a slice, claiming no more than the spread of any runs allows."""
    sampling = changes.sampling.take(index)
    by_rows = significance.compare_paired_errors(changes.was_wrong[index], changes.is_wrong[index], sampling)
    if pair.design is None:
        return by_rows
    run_gap = pair.design.gap(*_measure_runs(pair, where))
    narrowing = 1 if pair.first_runs else max(map(runs.count_unmatched_repeats, (pair.baseline, pair.model))) ** 0.5
    return significance.add_row_error(run_gap, by_rows, pair.design.share_rows, narrowing)


def _measure_runs(pair: Comparison, where: Where) -> list[OverRuns]:
    """Return the slice's accuracy in each run of the baseline, and of the model."""
    is_inside = match_slice(pair.model.test_rows, where)
    was_inside = is_inside if pair.pairing.paired else match_slice(pair.baseline.test_rows, where)
    measured = []
    for model, inside in ((pair.baseline, was_inside), (pair.model, is_inside)):
        layout, index = runs.find_runs(model), np.flatnonzero(inside & ~model.decisions.in_band())
        codes = np.zeros(len(index), int) if layout is None else layout.codes[index]
        is_right = ~error_mask(model.decisions.relabelled_rows)[index]
        shares = model.test_rows.sampling.take(index).shares(is_right, codes, len(layout.names) if layout else 1)
        measured.append(OverRuns(tuple(share.value for share in shares)))
    return measured


def _test_over_runs(pair: Comparison, changes: Changes, where: Where) -> float:
    """One seed's bad luck in a slice shows in both halves of its rows, so the runs must agree too."""
    difference = _compare_slice(pair, changes, where, _find_members(changes, where))
    return difference.p / 2 if (difference.estimate.value or 0) < 0 else 1.0


def _measure_slice(pair: Comparison, changes: Changes, where: Where, p_adjusted: float) -> WorseSlice:
    index, name = _find_members(changes, where), changes.model.name
    losses, sampling = changes.losses[index], changes.sampling.take(index)
    known = changes.model.test_rows.table.columns
    spot = WorseSlice(
        where,
        columns=list(dict.fromkeys(split_measure(condition.column, known)[1] for condition in where)),
        rows=len(index),
        broken=int(np.count_nonzero(losses > 0)),
        fixed=int(np.count_nonzero(losses < 0)),
        baseline_accuracy=sampling.share(~changes.was_wrong[index]),
        accuracy=sampling.share(~changes.is_wrong[index]),
        difference=_compare_slice(pair, changes, where, index).estimate,
        p_adjusted=p_adjusted,
        target=Target.of(*where, Condition(CHANGE_OF + name, "=", "broken"), model=name),
    )
    if pair.design is None:
        return spot
    before, after = (Estimate(by_run.mean) for by_run in _measure_runs(pair, where))
    return replace(spot, baseline_accuracy=before, accuracy=after)


def to_json(baseline: ModelEvaluation, model: ModelEvaluation) -> list[Json] | None:
    """Return a pairing's `worse_in`, which is null where the models allow no search."""
    try:
        slices = find_worse_slices(baseline, model)
    except Unavailable:
        return None
    return [
        {
            "where": describe_filter(spot.where),
            "columns": spot.columns,
            "rows": spot.rows,
            "baseline_accuracy": spot.baseline_accuracy.to_dict(),
            "accuracy": spot.accuracy.to_dict(),
            "difference": spot.difference.to_dict(),
            "p_adjusted": spot.p_adjusted,
        }
        for spot in slices
    ]
