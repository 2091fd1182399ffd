"""Reference: what a rule remembers of the labelled rows, to judge new ones by. It holds summaries, and no row."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from errdash.applying import strata
from errdash.applying.strata import IN_BAND, REJECTED, STRATA
from errdash.data import scores
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.metrics import shift
from errdash.metrics.arrays import Array, assign_bins, find_bin_edges, to_single_precision
from errdash.metrics.sampling import Sampling
from errdash.metrics.shift import ErrorRateFit, Share, design_effect
from errdash.problems import InputError

SHIFT_BINS = 20
SCORES = ("class_score", "wrongness", None)


@dataclass(frozen=True, eq=False)
class Reference:
    rows: int
    is_weighted: bool
    positive: str | None  # None where no class stands out
    two_classes: bool
    band: tuple[float, float] | None  # its ends on the class score, as ranked
    score: str | None  # one of SCORES: what the fits and the edges are on, as ranked
    rates: dict[str, float | None]  # those that apply, by key, on the labelled rows
    targets: dict[str, float]  # by the rate's key: the most for an error rate, and the least for any other
    planned: dict[str, float]  # the share of each decision
    fits: tuple[ErrorRateFit | None, ...]  # by stratum; None where no labelled row was in it
    design_effect: float  # of the groups, on the errors
    edges: Array
    below: tuple[Share, ...]  # the rows below each edge
    reviewed: Share
    flagged: Share  # the rows predicted as the positive label

    @classmethod
    def of(cls, model: ModelEvaluation) -> "Reference":
        """From the rows that the view reports on, less any that trained its score."""
        model = without_training_rows(model)
        rows, band = _Rows.of(model), model.policy.band
        sampling, kinds = model.test_rows.sampling, rows.strata
        fits, residuals = _fits(rows, sampling)
        # An error of either direction lowers the accuracy, but the two move the positives' share in opposite ways.
        signed = np.where(kinds % 2, -residuals, residuals)
        edges = find_bin_edges(rows.values, sampling.mass, np.arange(1, SHIFT_BINS) / SHIFT_BINS)
        bins = len(edges) + 1
        below = shift.measure_shares(
            assign_bins(rows.values, edges), bins, sampling, [range(n) for n in range(1, bins)]
        )
        reviewed, flagged = shift.measure_shares(
            kinds, STRATA, sampling, [range(2 * REJECTED, STRATA), range(1, STRATA, 2)]
        )
        masses = sampling.totals(3 * kinds + rows.outcomes, 3 * STRATA).reshape(STRATA, 3)
        passed, accepted_flags = (masses[:2].sum(axis=1) / masses.sum()).tolist()
        planned = (
            {"accept": passed + accepted_flags}
            if model.policy.decision is None
            else {"pass": passed, "flag": accepted_flags}
        )
        rates = {
            rate.key: float(masses[rate.hits].sum() / total) if (total := masses[rate.among].sum()) else None
            for rate in _rates(model, rows)
        }
        return cls(
            rows=model.test_rows.row_count,
            is_weighted=sampling.weights is not None,
            positive=model.label if rows.has_positive else None,
            two_classes=rows.two_classes,
            band=None if band is None else (float(band.ranked(band.passes_below)), float(band.ranked(band.high))),
            score=rows.score,
            rates=rates,
            targets=_targets(model),
            planned=planned | {"review": reviewed.value},
            fits=fits,
            design_effect=max(design_effect(residuals, sampling), design_effect(signed, sampling)),
            edges=edges,
            below=tuple(below),
            reviewed=reviewed,
            flagged=flagged,
        )

    def to_dict(self) -> dict[str, Any]:
        fits = {
            name: {"edges": _short(fit.edges), "chances": fit.chances.tolist(), "errors": fit.errors.tolist()}
            for name, fit in zip(strata.NAMES, self.fits, strict=True)
            if fit is not None
        }
        return vars(self) | {
            "band": self.band and [end if math.isfinite(end) else None for end in self.band],
            "fits": fits,
            "edges": _short(self.edges),
            "below": [asdict(share) for share in self.below],
            "reviewed": asdict(self.reviewed),
            "flagged": asdict(self.flagged),
        }

    @classmethod
    def from_dict(cls, data: Any) -> "Reference":
        try:
            edges, below = _edges(data["edges"]), tuple(map(_share, data["below"]))
            _require(len(edges) == len(below) and data["score"] in SCORES and "review" in data["planned"])
            _require(set(data["targets"]) <= set(data["rates"]) <= set(strata.RATES))
            return cls(
                rows=int(_number(data["rows"], 1, math.inf)),
                is_weighted=bool(data["is_weighted"]),
                positive=None if data["positive"] is None else str(data["positive"]),
                two_classes=bool(data["two_classes"]),
                band=None if data["band"] is None else _band(*data["band"]),
                score=data["score"],
                rates={key: None if value is None else _number(value) for key, value in data["rates"].items()},
                targets={key: _number(value) for key, value in data["targets"].items()},
                planned={key: _number(value) for key, value in data["planned"].items()},
                fits=tuple(_fit(data["fits"].get(name)) for name in strata.NAMES),
                design_effect=_number(data["design_effect"], 1, math.inf),
                edges=edges,
                below=below,
                reviewed=_share(data["reviewed"]),
                flagged=_share(data["flagged"]),
            )
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise InputError("The rule's summary of its labelled rows is damaged. Save the rule again.") from None


@dataclass(frozen=True, eq=False)
class _Rows:
    """The labelled rows, as the rule decides them."""

    strata: Array
    outcomes: Array
    score: str | None
    values: Array
    two_classes: bool
    has_positive: bool
    rejects: bool

    @classmethod
    def of(cls, model: ModelEvaluation) -> "_Rows":
        rule, question = model.policy.decision, model.class_question
        labelled = model.decisions.relabelled_rows
        predicted, code = scores.require_predicted(labelled.output), labelled.classes.index(model.label)
        two_classes = model.has_classes and len(labelled.classes) == 2
        has_positive = two_classes or rule is not None
        zones, wrongness = np.zeros(len(labelled), np.int8), np.full(len(labelled), np.inf)
        if rule is not None:
            zones[~(rule.flags(question.ranked()) | rule.passes(question.ranked()))] = IN_BAND
        outside = zones != IN_BAND
        has_wrongness = model.chosen_variant is not None and bool(outside.any())
        rejects = has_wrongness and model.policy.rejection is not None
        by_class = two_classes and question.has_score
        if rejects or (has_wrongness and not by_class):
            wrongness[outside] = model.decisions.error_question.ranked()
        if rejects:
            zones[outside & ~model.decisions.reject_rule.accepts(wrongness)] = REJECTED
        wrong = predicted != labelled.truth
        outcomes = wrong.view(np.int8) + (wrong & (labelled.truth == code) & has_positive)
        score = "class_score" if by_class else "wrongness" if has_wrongness else None
        values = question.ranked() if by_class else wrongness
        kinds = 2 * zones + ((predicted == code) & has_positive)
        return cls(kinds, outcomes, score, values, two_classes, has_positive, rejects)


def _fits(rows: _Rows, sampling: Sampling) -> tuple[tuple[ErrorRateFit | None, ...], Array]:
    """One fit for each stratum, so that what else the rule knows of a row counts too; and each row's residual."""
    fits: list[ErrorRateFit | None] = [None] * STRATA
    residuals = np.zeros(len(rows.values))
    for stratum in range(STRATA):
        if len(index := np.flatnonzero(rows.strata == stratum)):
            values, wrong = rows.values[index], rows.outcomes[index] != strata.RIGHT
            rising = rows.score != "class_score" or not strata.IS_POSITIVE[stratum]
            fit = fits[stratum] = ErrorRateFit.of(values, wrong, sampling.take(index), rising)
            if sampling.groups is not None:
                residuals[index] = wrong - fit.chances[assign_bins(values, fit.edges)]
    return tuple(fits), residuals


def _rates(model: ModelEvaluation, rows: _Rows) -> list[strata.Rate]:
    applies = {
        "accuracy": True,
        "accepted_error": rows.rejects,
        "reviewed_error": rows.rejects,
        "precision": rows.has_positive,
        "recall": rows.has_positive,
        "caught": model.policy.band is not None,
    }
    return [rate for key, rate in strata.RATES.items() if applies[key]]


def _targets(model: ModelEvaluation) -> dict[str, float]:
    return {promise.rate.replace("error_rate", "accepted_error"): promise.bound for promise in model.policy.promises}


def _short(edges: Array) -> list[float]:
    """The shortest decimals that give the same single-precision numbers."""
    return [float(str(edge)) for edge in edges]


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def _number(value: Any, least: float = 0, most: float = 1 + 1e-9) -> float:
    _require(math.isfinite(value) and least <= value <= most)
    return float(value)


def _band(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def _edges(values: Any) -> Array:
    edges = to_single_precision(np.array([_number(value, -math.inf, math.inf) for value in values]))
    _require(bool((edges[1:] > edges[:-1]).all()))
    return edges


def _share(data: Any) -> Share:
    size, effect = _number(data["size"], 1e-300, math.inf), _number(data["design_effect"], 1, math.inf)
    return Share(min(_number(data["value"]), 1.0), size, effect)


def _fit(data: Any) -> ErrorRateFit | None:
    if data is None:
        return None
    edges, (chances, errors) = _edges(data["edges"]), (list(map(_number, data[key])) for key in ("chances", "errors"))
    _require(len(chances) == len(errors) == len(edges) + 1)
    return ErrorRateFit(edges, np.array(chances), np.array(errors))
