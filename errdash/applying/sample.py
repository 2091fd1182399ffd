"""Which few hundred new rows to label, and the fair rates that their labels give."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errdash.applying.counts import OUTCOMES, assign_cells
from errdash.applying.decide import Decided
from errdash.applying.reference import MISSED, RATES, RIGHT, UNSCORED, WRONG, Rate, Reference
from errdash.applying.rule import SavedRule
from errdash.applying.sample_file import DRAW_TYPE, check_request, find_id_column, make_keys
from errdash.data.columns import kind_of
from errdash.metrics import strata
from errdash.metrics.arrays import Array, assign_bins
from errdash.metrics.estimate import Estimate, clip_interval, wilson
from errdash.metrics.true_rates import Changes, CheckedRows, estimate_rate, estimate_totals
from errdash.problems import Unavailable
from errdash.schema.contents import find_path_kind, find_texts
from errdash.study.checked_file import CANNOT_TELL, CHECKED, DRAW, KEY, ROW, STRATUM

NEEDS_SINGLE_ROWS = "A sample to label needs single rows in memory. Give a file of at most a few million rows."
LEAST_CHANCE = 0.002  # of an error. The rule's own rows may have shown none at a score by luck


def tabulate_sample(rule: SavedRule, decided: Decided, size: int, seed: int = 0) -> pd.DataFrame:
    """Return the file to fill in and give back as labels: any earlier sample, and `size` more rows.

    Rows are drawn whether or not they have a label, since those that came by themselves may be any kind of pick.
    """
    check_request(size, seed)
    if decided.counts is not None or decided.totals is not None:
        raise Unavailable(NEEDS_SINGLE_ROWS)
    judged, positions = decided.drop_unjudged_rows(), np.flatnonzero(decided.mark_judged())
    earlier, draws = _list_draws(judged)
    if strata.count_rounds(draws["code"]) >= strata.MOST_ROUNDS:
        raise Unavailable(f"These rows have had {strata.MOST_ROUNDS} samples, which is the limit.")
    if len(earlier) == len(positions):
        raise Unavailable("No row is left to draw: each has been drawn already, or lies outside the rule's filter.")
    kinds, importance = _describe_rows(rule, judged)
    is_known = np.zeros(len(positions), bool)
    drawn, codes = strata.draw_rows(
        kinds, importance, size, seed, is_known=is_known, earlier=earlier, earlier_codes=draws["code"]
    )
    is_answered = np.r_[draws["is_answered"], np.zeros(len(drawn), bool)]
    return _write_lines(rule, decided, positions[np.r_[earlier, drawn]], np.r_[draws["code"], codes], is_answered)


def _write_lines(rule: SavedRule, decided: Decided, index: Array, codes: Array, is_answered: Array) -> pd.DataFrame:
    numbers = index + 1 if decided.row_numbers is None else decided.row_numbers[index]
    keys = make_keys(rule, decided.table.iloc[index], numbers)
    lines = pd.DataFrame({ROW: numbers})
    cells = decided.columns()
    drawn = decided.table.iloc[index]
    worded = [name for name in drawn if kind_of(drawn[name]) == "text"]
    contents = [*find_texts(drawn, worded), *(name for name in worded if find_path_kind(drawn[name]))]
    for name in (None if decided.row_numbers is None else "file", find_id_column(rule, decided.table), *contents):
        if name in cells and name not in (ROW, CHECKED, DRAW, STRATUM, KEY):
            lines[name] = cells[name].array.take(index)
    labels = np.array([CANNOT_TELL if answered else None for answered in is_answered], object)
    if decided.stated_truth is not None:
        truth = decided.stated_truth[index]
        labels = np.where(truth >= 0, np.array(rule.true_classes, object)[truth], labels)
    lines[CHECKED] = pd.Series(labels, dtype=object)
    lines[DRAW] = np.arange(1, len(index) + 1)
    lines[STRATUM] = list(map(strata.hide_code, codes, keys))
    lines[KEY] = keys
    return lines


def _list_draws(decided: Decided) -> tuple[Array, Array]:
    """Return the drawn rows' positions and their draws, in the order of the draw."""
    if decided.draws is None:
        return np.empty(0, np.intp), np.empty(0, DRAW_TYPE)
    drawn = np.flatnonzero(decided.draws["place"])
    drawn = drawn[np.argsort(decided.draws["place"][drawn], kind="stable")]
    return drawn, decided.draws[drawn]


def _describe_rows(rule: SavedRule, decided: Decided) -> tuple[Array, Array]:
    """Return each row's kind, which is what the rule does with it, and its importance."""
    cells, scores = assign_cells(rule.reference, rule.policy.band, decided)
    kinds, chances = cells // OUTCOMES, np.full(len(cells), 0.5)
    for kind, fit in enumerate(rule.reference.fits):
        if fit is not None:
            chances[kinds == kind] = fit.chances[assign_bins(scores[kinds == kind], fit.edges)]
    chances = chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    return kinds, strata.weigh_chances(chances, kinds % 2 == 1, decided.weights)


class SampledRates:
    """The rates that a drawn sample's labels give. Until a row's label says otherwise, it is taken to be right."""

    def __init__(self, reference: Reference, decided: Decided, cells: Array) -> None:
        self._reference, self._weights = reference, decided.weights
        self._kinds, self._outcomes = np.divmod(cells, OUTCOMES)
        self._drawn, draws = _list_draws(decided)
        self._is_settled = self._outcomes[self._drawn] <= MISSED
        self.answered = draws["is_answered"] | self._is_settled
        frames = [(len(cells), np.ones(len(draws), bool))]
        self._rounds, self.reason = strata.select_rounds(draws["code"], self.answered, self._is_settled, frames)

    @property
    def is_usable(self) -> bool:
        return bool(self._rounds)

    def estimate_rates(
        self, index: Array | slice, clustering: float, wanted: Sequence[Rate] = ()
    ) -> tuple[int, dict[str, Estimate]]:
        """Return how many of the rows at these positions have a label that counts, and the wanted rates (or all)."""
        rows = np.arange(len(self._kinds))[index]
        places = np.flatnonzero(np.isin(self._drawn, rows))
        outcomes = np.where(self._is_settled, self._outcomes[self._drawn], RIGHT)[places]
        positions = np.searchsorted(rows, self._drawn[places])
        checked = CheckedRows(len(self._drawn), places, positions, outcomes, self._is_settled)
        counted = np.intersect1d(np.concatenate([drawn.places for drawn in self._rounds]), places)
        design_effect = self._reference.design_effect * clustering
        wanted = wanted or [RATES[key] for key in self._reference.rates]
        rates = {rate.key: self._estimate_rate(rate, rows, checked, design_effect) for rate in wanted}
        return int(self._is_settled[counted].sum()), rates

    def _estimate_rate(self, rate: Rate, rows: Array, checked: CheckedRows, design_effect: float) -> Estimate:
        kinds, weights = self._kinds[rows], None if self._weights is None else self._weights[rows]

        def count(index: Array, outcomes: Array) -> tuple[Array, Array]:
            own = kinds[index]
            possible = np.where((own == UNSCORED) & (outcomes == RIGHT), WRONG, outcomes)
            return rate.hits[own, possible], rate.among[own, possible]

        changes = Changes.of(count, np.full(len(rows), RIGHT), MISSED + 1, weights, checked)
        estimate = estimate_rate(self._rounds, changes, rate.otherwise)
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return estimate
        # A promise is about rows like these, not these alone, so the interval also allows for their own chance.
        row_weight = 1.0 if weights is None else float(weights @ weights / weights.sum())
        size = estimate_totals(self._rounds, changes)[1] / row_weight / design_effect
        value = estimate.value
        low, high = wilson(value * size, size)
        below, above = np.hypot(value - estimate.low, value - low), np.hypot(estimate.high - value, high - value)
        return clip_interval(Estimate(value, value - float(below), value + float(above)), 0, 1)
