"""Reference: what a rule remembers of the labelled rows, to judge new ones by. It holds summaries, and no row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.data import scores
from errdash.data.dataset import find_scored
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows, without_training_rows
from errdash.metrics.arrays import Array, assign_bins, find_bin_edges
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import Sampling
from errdash.metrics.shift import ErrorRateFit, Share, design_effect, measure_shares
from errdash.policy.fit import list_targets_met
from errdash.policy.promise import PromisedRate

SHIFT_BINS = 20

# A row's stratum is twice its zone, plus 1 if it is predicted as the positive label.
ACCEPTED, REJECTED, IN_BAND = range(3)
STRATUM_NAMES = ("accepted", "accepted positive", "rejected", "rejected positive", "in band", "in band positive")
STRATA = len(STRATUM_NAMES)
ZONE, IS_POSITIVE = np.divmod(np.arange(STRATA), 2)
UNSCORED = STRATA  # follows the strata in a rate. Its rows go to review, and are never right

# What a label says of a row. A miss is a wrong row that truly has the positive label.
RIGHT, WRONG, MISSED, UNLABELLED = range(4)


@dataclass(frozen=True, eq=False)
class Rate:
    """`hits` and `among` say which outcomes of which strata count above and below the line."""

    key: str
    label: str  # for `words.fill`, like the next
    otherwise: str  # why it is undefined
    hits: Array
    among: Array

    @property
    def strata(self) -> Array:
        return np.flatnonzero(self.among.any(axis=1))


def _define_rates() -> dict[str, Rate]:
    zone, outcome = np.broadcast_arrays(np.append(ZONE, REJECTED)[:, None], np.arange(UNLABELLED))
    flagged = np.zeros(zone.shape, bool)
    flagged[:STRATA] = IS_POSITIVE[:, None]
    flagged[UNSCORED, WRONG] = True  # a false alarm, unless it is a miss
    right, every = outcome == RIGHT, np.ones(zone.shape, bool)
    positive = np.where(flagged, right, outcome == MISSED)
    no_positive = "No {row} has the positive label."
    rows = (
        ("accuracy", "Accuracy", right, zone != IN_BAND, "No {row} is decided."),
        ("accepted_error", "Errors among accepted {rows}", ~right, zone == ACCEPTED, "No {row} is accepted."),
        (
            "reviewed_error",
            "Errors among reviewed {rows}",
            ~right,
            zone == REJECTED,
            "The reject rule reviews no {row}.",
        ),
        ("precision", "Precision", right, flagged, "No {row} is flagged."),
        ("recall", "Recall", flagged, positive, no_positive),
        ("caught", "Positives flagged or reviewed", flagged | (zone == IN_BAND), positive, no_positive),
        # These two take the outcome of the final answer, not that of the model's prediction.
        ("cascade_error", "Errors among final answers", ~right, every, "There is no {row}."),
        ("set_coverage", "Sets that hold the truth", right, every, "There is no {row}."),
    )
    return {key: Rate(key, label, otherwise, hits & among, among) for key, label, hits, among, otherwise in rows}


RATES = _define_rates()
CLASS_RATES = ("precision", "recall", "caught")
FINAL_RATES = ("cascade_error", "set_coverage")


def get_rate(name: str) -> Rate:
    """Return the rate that a promise or a target is about."""
    return RATES["accepted_error" if name == "error_rate" else name]


@dataclass(frozen=True)
class Target:
    """A bound that a threshold was tuned to. New rows may fall on either side of it, so it is never judged."""

    rate: PromisedRate | Literal["review_share"]  # the latter is of the rows that a band leaves
    bound: float
    interval: tuple[float, float] | None  # to expect, with 95% confidence. None where the file or the rows give none


def _keep_scored(model: ModelEvaluation) -> ModelEvaluation:
    return model if model.test_rows.output.unscored is None else narrow_test_rows(model, find_scored, model.test_rows)


def _weigh_unscored(model: ModelEvaluation) -> Array:
    """Return the mass of the rows without a score, by outcome."""
    rows, masses = model.test_rows, np.zeros(UNLABELLED)
    if (unscored := rows.output.unscored) is not None:
        is_positive = model.class_question.event()
        masses[WRONG] = rows.sampling.total(unscored & ~is_positive)
        masses[MISSED] = rows.sampling.total(unscored & is_positive)
    return masses


def list_targets(model: ModelEvaluation) -> tuple[Target, ...]:
    """Return what the policy was tuned for, with the intervals of the test rows, less any that trained its score."""
    options, decisions = model.options, without_training_rows(model).decisions
    targets = []
    if not options.guaranteed:
        for rate, bound in list_targets_met(model.policy.decision, options).items():
            estimate = decisions.counts.precision if rate == "precision" else decisions.zones.caught
            targets.append(Target(rate, bound, _get_interval(estimate)))
    if options.review_budget is not None:
        interval = None if decisions.in_band().all() else _get_interval(decisions.triage.review_share)
        targets.append(Target("review_share", options.review_budget, interval))
    return tuple(targets)


def _get_interval(estimate: Estimate) -> tuple[float, float] | None:
    return None if estimate.low is None or estimate.high is None else (float(estimate.low), float(estimate.high))


@dataclass(frozen=True, eq=False)
class Reference:
    rows: int
    is_weighted: bool
    positive: str | None  # None where no class stands out
    two_classes: bool
    score: str | None  # "class_score" or "wrongness": what the fits and the edges are on, as ranked
    rates: dict[str, float | None]  # those that apply, by key, on the labelled rows
    planned: dict[str, float]  # the share of each decision
    fits: tuple[ErrorRateFit | None, ...]  # by stratum; None where no labelled row was in it
    design_effect: float  # of the groups, on the errors
    edges: Array
    below: tuple[Share, ...]  # the rows below each edge
    reviewed: Share
    flagged: Share  # the rows predicted as the positive label
    fallback_error: Share | None = None  # of a cascade's second model, on the deferred rows
    mean_size: float | None = None  # of label sets

    @property
    def doubtful_action(self) -> str:
        return "defer" if "defer" in self.planned else "review"

    @property
    def doubtful_share(self) -> float:
        """Of all the labelled rows, those that the model did not settle by itself."""
        return self.planned[self.doubtful_action]

    @property
    def final_rate(self) -> str | None:
        return next((key for key in FINAL_RATES if key in self.rates), None)

    @classmethod
    def of(cls, model: ModelEvaluation) -> "Reference":
        """Summarise the test rows, less any that trained the policy's error score.

        The rates and the plan are of all of them. The fits and the shares that show a shift are of those with a score.
        """
        whole = without_training_rows(model)
        model = _keep_scored(whole)
        rows, sampling = _Rows.of(model), model.test_rows.sampling
        fits, residuals = _fit_error_rates(rows, sampling)
        # An error of either direction lowers the accuracy, but the two move the positives' share in opposite ways.
        signed = np.where(rows.strata % 2, -residuals, residuals)
        edges = find_bin_edges(rows.values, sampling.mass, np.arange(1, SHIFT_BINS) / SHIFT_BINS)
        bins, bin_count = assign_bins(rows.values, edges), len(edges) + 1
        below = measure_shares(bins, bin_count, sampling, [range(end) for end in range(1, bin_count)])
        in_review, positive = range(2 * REJECTED, STRATA), range(1, STRATA, 2)
        reviewed, flagged = measure_shares(rows.strata, STRATA, sampling, [in_review, positive])
        masses = sampling.totals(3 * rows.strata + rows.outcomes, 3 * STRATA).reshape(STRATA, 3)
        masses = np.vstack([masses, _weigh_unscored(whole)])
        passes, flags = (masses[:2].sum(axis=1) / masses.sum()).tolist()
        planned = {"accept": passes + flags} if model.policy.decision is None else {"pass": passes, "flag": flags}
        rates = {
            rate.key: float(masses[rate.hits].sum() / total) if (total := masses[rate.among].sum()) else None
            for rate in _list_rates(model, rows)
        }
        planned[model.policy.doubtful_action] = float(masses[2 * REJECTED :].sum() / masses.sum())
        sets = model.policy.label_sets
        return cls(
            rows=whole.test_rows.row_count,
            is_weighted=sampling.weights is not None,
            positive=model.label if rows.has_positive else None,
            two_classes=rows.two_classes,
            score=rows.score,
            rates=rates | _measure_final_rate(whole),
            planned=planned,
            fits=fits,
            design_effect=max(design_effect(residuals, sampling), design_effect(signed, sampling)),
            edges=edges,
            below=tuple(below),
            reviewed=reviewed,
            flagged=flagged,
            fallback_error=None if model.policy.cascade is None else _measure_fallback_error(whole),
            mean_size=None if sets is None else float(np.average(sets.sizes(model.test_rows), weights=sampling.mass)),
        )


def _measure_final_rate(model: ModelEvaluation) -> dict[str, float | None]:
    rows, sets = model.test_rows, model.policy.label_sets
    if model.policy.cascade is not None:
        return {"cascade_error": rows.sampling.share(model.decisions.cascade_errors()).value}
    return {} if sets is None else {"set_coverage": rows.sampling.share(sets.covers(rows)).value}


def _measure_fallback_error(model: ModelEvaluation) -> Share | None:
    deferred = np.flatnonzero(model.decisions.doubtful())
    if not len(deferred):
        return None
    is_wrong = model.decisions.fallback.is_wrong[deferred].view(np.int8)
    return measure_shares(is_wrong, 2, model.test_rows.sampling.take(deferred), [[1]])[0]


@dataclass(frozen=True, eq=False)
class _Rows:
    """The labelled rows, as the rule decides them."""

    strata: Array
    outcomes: Array
    score: str | None
    values: Array
    two_classes: bool
    has_positive: bool

    @classmethod
    def of(cls, model: ModelEvaluation) -> "_Rows":
        rule, question = model.policy.decision, model.class_question
        labelled = model.decisions.relabelled_rows
        predicted, code = scores.require_predicted(labelled.output), labelled.classes.index(model.label)
        two_classes = model.has_classes and len(labelled.classes) == 2
        has_positive = two_classes or rule is not None
        outside = ~model.decisions.in_band()
        zones, wrongness = np.where(outside, np.int8(ACCEPTED), np.int8(IN_BAND)), np.full(len(labelled), np.inf)
        has_wrongness = model.chosen_variant is not None and bool(outside.any())
        rejects = has_wrongness and model.policy.rejection is not None
        by_class = two_classes and question.has_score
        if rejects or (has_wrongness and not by_class):
            wrongness[outside] = model.decisions.error_question.ranked()
        if rejects:
            zones[outside & ~model.decisions.reject_rule.accepts(wrongness)] = REJECTED
        if (sets := model.policy.label_sets) is not None:
            zones[~sets.accepts(labelled)] = REJECTED
        wrong = predicted != labelled.truth
        outcomes = wrong.view(np.int8) + (wrong & (labelled.truth == code) & has_positive)
        score = "class_score" if by_class else "wrongness" if has_wrongness else None
        values = question.ranked() if by_class else wrongness
        strata = 2 * zones + ((predicted == code) & has_positive)
        return cls(strata, outcomes, score, values, two_classes, has_positive)


def _fit_error_rates(rows: _Rows, sampling: Sampling) -> tuple[tuple[ErrorRateFit | None, ...], Array]:
    """Return a fit for each stratum, so that all that the rule knows of a row counts; and each row's residual."""
    fits: list[ErrorRateFit | None] = [None] * STRATA
    residuals = np.zeros(len(rows.values))
    for stratum in range(STRATA):
        if len(index := np.flatnonzero(rows.strata == stratum)):
            values, wrong = rows.values[index], rows.outcomes[index] != RIGHT
            rising = rows.score != "class_score" or not IS_POSITIVE[stratum]
            fit = fits[stratum] = ErrorRateFit.of(values, wrong, sampling.take(index), rising)
            if sampling.groups is not None:
                residuals[index] = wrong - fit.chances[assign_bins(values, fit.edges)]
    return tuple(fits), residuals


def _list_rates(model: ModelEvaluation, rows: _Rows) -> list[Rate]:
    rejects = model.policy.rejection is not None or model.policy.label_sets is not None
    applies = {
        "accuracy": True,
        "accepted_error": rejects,
        "reviewed_error": rejects,
        "precision": rows.has_positive,
        "recall": rows.has_positive,
        "caught": model.policy.band is not None,
    }
    return [rate for key, rate in RATES.items() if applies.get(key)]
