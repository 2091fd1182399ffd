"""A question is an event and a score that should foresee it. Every area and curve is computed here, for any of them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from errdash.data import scores
from errdash.data.cache import Cache, cached
from errdash.data.dataset import Dataset, confusion_matrix, error_mask, or_undefined, scored_rows
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.metrics import curves, ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.counts import count_as_flagged
from errdash.metrics.curves import Band, compute_bands
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import Sampling
from errdash.metrics.significance import Difference, SegmentedRows
from errdash.metrics.sweep import Sweep, Tally, sweeps_by_group
from errdash.problems import Unavailable
from errdash.wording import quoted


@dataclass(frozen=True, eq=False)
class Question(ABC):
    dataset: Dataset

    @property
    def cache(self) -> Cache:
        return self.dataset.cache

    @abstractmethod
    def event(self) -> Array: ...

    @abstractmethod
    def _score(self) -> Score: ...

    @abstractmethod
    def _place_unscored(self, values: Array, unscored: Array) -> Array:
        """Return the values, with an infinite one for each row without a score."""

    @abstractmethod
    def _one_sided(self, always: bool) -> str:
        """Why nothing can be ranked where the event always, or never, happens."""

    @property
    def has_score(self) -> bool:
        return True

    @cached
    def score(self) -> Score:
        score, unscored = self._score(), self.dataset.output.unscored
        if unscored is None:
            return score
        return Score(self._place_unscored(score.values, unscored), replace(score.scale, marks_unscored=True))

    def stated_score(self) -> Score:
        """With an even guess for a row without a score."""
        return self.score() if self.dataset.output.unscored is None else self._score()

    @cached
    def scale(self) -> Scale:
        """Cached apart from the scores, which are large and rarely needed again."""
        scale = self.score().scale
        is_rescaled = scale.is_probability and self.dataset.output.in_percent
        return replace(scale, name=f"{scale.name} / 100") if is_rescaled else scale

    def ranked(self) -> Array:
        """The values by which the rows are ordered."""
        return self.score().values

    @cached
    def sweep(self) -> Sweep:
        return self._sweep()

    def _sweep(self) -> Sweep:
        return Sweep.of(self.ranked(), self.event(), self.dataset.sampling)

    def two_sided_sweep(self) -> Sweep:
        sweep = self.sweep()
        if not sweep.has_both:
            raise Unavailable(self._one_sided(bool(sweep.total_events)))
        return sweep

    @cached
    def area(self, area: ranking.Area) -> Estimate:
        find = self.two_sided_sweep if area.needs_both else self.sweep
        return or_undefined(lambda: ranking.estimate(area, find()))

    def no_skill(self, area: ranking.Area) -> float:
        """The area of a score that is the same on every row."""
        return area.value(self.sweep().row_segments.all_tied())

    @cached
    def against(self, other: "Question", area: ranking.Area) -> Difference:
        """The other question's area minus this one's, on the same rows."""
        return significance.compare_paired_areas(area, self.placed(), other.placed(), self.dataset.sampling)

    @cached
    def placed(self) -> SegmentedRows:
        sweep = self.two_sided_sweep()
        return SegmentedRows(sweep, sweep.find_segments(self.ranked()), self.event())

    @cached
    def roc(self, points: int) -> curves.Curve:
        return curves.roc(self.two_sided_sweep(), points)

    @cached
    def precision_recall(self, points: int) -> curves.Curve:
        return curves.precision_recall(self.two_sided_sweep(), points)

    @cached
    def bands(self) -> dict[str, Band]:
        """By the name of the curve."""
        return dict(zip(("roc", "precision_recall"), compute_bands(self.two_sided_sweep()), strict=True))

    @cached
    def risk(self, points: int) -> curves.RiskCurve:
        return curves.risk_curve(self.sweep(), points)


@dataclass(frozen=True, eq=False)
class Histograms:
    edges: Array
    positives: Array
    others: Array
    is_log: bool


@dataclass(frozen=True, eq=False)
class ClassQuestion(Question):
    """Does the row have this label? Without a class score, the hard labels give a single operating point."""

    code: int

    @property
    def has_score(self) -> bool:
        return scores.has_class_score(self.dataset.output, self.code)

    def event(self) -> Array:
        return self.dataset.truth == self.code

    def _score(self) -> Score:
        return scores.class_score(self.dataset.output, self.code)

    def _place_unscored(self, values: Array, unscored: Array) -> Array:
        return scores.rank_unscored_worst(values, unscored, self.event())

    def flagged_by_model(self) -> Array:
        """Return the rows that the model's predictions count as flagged."""
        predicted = scores.require_predicted(self.dataset.output)
        if self.dataset.output.unscored is None:
            return predicted == self.code
        return count_as_flagged(self.dataset.truth, predicted, self.code)

    def ranked(self) -> Array:
        if self.has_score:
            return super().ranked()
        return self.flagged_by_model().astype(float)

    def _sweep(self) -> Sweep:
        if self.has_score or not self.dataset.sampling.is_simple:
            return super()._sweep()
        cells = confusion_matrix(self.dataset).one_against_rest(self.code)
        counts = np.array(cells.cells)
        flagged, positive = np.array([1.0, 1, 0, 0]), np.array([True, False, True, False])
        return Sweep.of(flagged[counts > 0], positive[counts > 0], Sampling(counts[counts > 0]))

    def _one_sided(self, always: bool) -> str:
        label = quoted(self.dataset.classes[self.code])
        return (
            f"{'Every' if always else 'No'} row is truly {label}. Ranking needs rows both with and without the label."
        )

    def probability(self) -> Array:
        return scores.class_probability(self.dataset.output, self.code, self.stated_score)

    @cached
    def histograms(self, bins: int) -> Histograms:
        """Of the class score, in the units shown."""
        sweep, units = ClassQuestion(scored_rows(self.dataset), self.code).sweep(), self.scale()
        is_log = False
        if units.is_probability:
            edges = np.arange(bins + 1) / bins
            zeros = sweep.all.at_most(units.rank(np.zeros(1))[0])
            least, middle = units.show(sweep.all.value_at(zeros + np.array([0.01, 0.5]) * (sweep.total - zeros)))
            if is_log := bool(0 < middle < edges[1]):  # most rows would share the first bar
                edges = np.geomspace(10 ** np.floor(np.log10(max(least, middle * 1e-6))), 1, bins + 1)
        else:
            finite, _ = sweep.all.between(-math.inf, np.finfo(float).max)
            edges = np.histogram_bin_edges(finite[[0, -1]] if len(finite) else finite, bins)
        rows, events = sweep.at_least(np.r_[-math.inf, units.rank(edges[1:-1])])
        positives, everything = -np.diff(events, append=0), -np.diff(rows, append=0)
        return Histograms(edges, positives, everything - positives, is_log)


@dataclass(frozen=True, eq=False)
class ErrorQuestion(Question):
    """Is the decision wrong?"""

    variant: Variant

    def event(self) -> Array:
        return error_mask(self.dataset)

    def _score(self) -> Score:
        return self.variant.compute(self.dataset)

    def _place_unscored(self, values: Array, unscored: Array) -> Array:
        return np.where(unscored, math.inf, values)

    def _one_sided(self, always: bool) -> str:
        return f"Every prediction is {'wrong' if always else 'right'}. Ranking errors needs both right and wrong ones."

    @cached
    def sweeps_by_class(self) -> list[Sweep]:
        rows = self.dataset
        return sweeps_by_group(rows.truth, len(rows.classes), self.ranked(), self.event(), rows.sampling)

    @cached
    def errors_of(self, code: int) -> Tally:
        """The wrongness of the errors on one true class."""
        rows = self.dataset
        index = np.flatnonzero(self.event() & (rows.truth == code))
        return Tally.of(self.ranked()[index], rows.sampling.take(index))
