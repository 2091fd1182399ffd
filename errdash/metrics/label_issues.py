"""How many of the labels that a model contradicts are wrong.

A model's own mistakes fade as it grows surer, and wrong labels do not. So agreement with the labels is fitted as a
rising curve in the log-odds of the confidence, under a ceiling: the lapse rate of psychophysics. The curve is logistic
with a bend, so the model need not be calibrated, and mistakes that fade only slowly do not pass for wrong labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

from errdash.metrics.arrays import Array, blocks

BINS_PER_UNIT = 4  # of log-odds
MOST_LOG_ODDS = 40  # beyond any confidence below 1 in double precision
BEND = 3  # the log-odds from which the curve may flatten
LEAST_EVIDENCE = 5.41  # twice the log-likelihood ratio that clean labels pass once in a hundred times
MOST_UNCLEAR = 100  # without that evidence the count is a guess, and a weak model's can be huge
NO_GAIN = 1e-3  # with less, every share of wrong labels fits alike, as where the confidence says nothing
NOISE_BOUNDS = (1e-9, 0.45)  # at a half, two classes' labels would say nothing
FIRST_NOISE = 0.05
_BINS = 2 * MOST_LOG_ODDS * BINS_PER_UNIT + 1


@dataclass(frozen=True, eq=False)
class Agreement:
    """Rows by the model's confidence: one entry for each bin that has any, from the least sure."""

    log_odds: Array
    agreed: Array
    contradicted: Array


@dataclass(frozen=True, eq=False)
class NoiseFit:
    noise: float  # the share of labels that are wrong
    mistaken: Array  # in each bin, the chance that the model is wrong
    log_likelihood: float


@dataclass(frozen=True)
class WrongLabels:
    count: int  # the best guess, among those that the model contradicts
    is_clear: bool  # the model's own mistakes would not explain the contradictions


def estimate_wrong_labels(confidence: Array, predicted: Array, is_contradicted: Array, classes: int) -> WrongLabels:
    """Each of two classes gets its own fit, since one is often rare, or the only one that is mislabelled."""
    sides = predicted if classes == 2 else None
    count, evidence, surplus = 0.0, 0.0, 0.0
    for part in bin_agreement(confidence, is_contradicted, sides):
        if not part.contradicted.any():
            continue
        clean = fit_noise(part, classes, (NOISE_BOUNDS[0], NOISE_BOUNDS[0]))
        noisy = fit_noise(part, classes, NOISE_BOUNDS)
        gain = 2 * (noisy.log_likelihood - clean.log_likelihood)
        part_surplus = _count_surplus(part)
        surplus += part_surplus
        if part_surplus and gain < LEAST_EVIDENCE and _is_flat(part, clean):
            count += part_surplus
        elif gain > NO_GAIN:
            count += _count_wrong(part, noisy, classes)
            evidence += gain
    is_clear = evidence >= LEAST_EVIDENCE and round(count) > 0
    return WrongLabels(round(count if is_clear else min(count, max(MOST_UNCLEAR, surplus))), is_clear)


def bin_agreement(confidence: Array, is_contradicted: Array, sides: Array | None = None) -> list[Agreement]:
    """Return the counts for the rows of side 0 and of side 1, or for all rows."""
    counts = np.zeros(4 * _BINS, np.int64)
    for block in blocks(len(confidence)):
        with np.errstate(divide="ignore"):
            log_odds = np.log(confidence[block].astype(np.float32) / (1 - confidence[block]).astype(np.float32))
        cells = ((log_odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS) + MOST_LOG_ODDS) * BINS_PER_UNIT).astype(np.int16)
        cells = 2 * cells + is_contradicted[block]
        if sides is not None:
            cells += np.int16(2 * _BINS) * sides[block]
        counts += np.bincount(cells, minlength=len(counts))
    return [_drop_empty_bins(side) for side in counts.reshape(2, _BINS, 2) if side.any()]


def _drop_empty_bins(counts: Array) -> Agreement:
    used = np.flatnonzero(counts.any(axis=1))
    log_odds = (used + 0.5) / BINS_PER_UNIT - MOST_LOG_ODDS
    # A confidence of 1 or 0 was rounded. Far out, its few mistakes would pass for a ceiling.
    if len(used) > 1 and used[-1] == _BINS - 1:
        log_odds[-1] = log_odds[-2] + np.log(2)
    if len(used) > 1 and used[0] == 0:
        log_odds[0] = log_odds[1] - np.log(2)
    return Agreement(log_odds, counts[used, 0], counts[used, 1])


def _is_flat(part: Agreement, clean: NoiseFit) -> bool:
    """A faultless model shows no curve for a ceiling to cut off. Nor does one whose confidence means nothing."""
    totals = np.array([part.agreed.sum(), part.contradicted.sum()])
    return bool(2 * (clean.log_likelihood - xlogy(totals, totals / totals.sum()).sum()) < LEAST_EVIDENCE)


def _count_surplus(part: Agreement) -> float:
    """Return the contradictions beyond the mistakes that the model expects of itself, unless they are within chance."""
    expected = np.sum((part.agreed + part.contradicted) * expit(-part.log_odds))
    surplus = part.contradicted.sum() - expected
    return float(surplus) if surplus > 3 * np.sqrt(expected) else 0.0


def _count_wrong(part: Agreement, fit: NoiseFit, classes: int) -> float:
    # A wrong label goes uncontradicted where the model makes the very same mistake.
    wrong = fit.noise * (1 - fit.mistaken / (classes - 1))
    wrongly_doubted = (1 - fit.noise) * fit.mistaken
    return float(np.sum(part.contradicted * wrong / (wrong + wrongly_doubted)))


def fit_noise(part: Agreement, classes: int, noise_bounds: tuple[float, float]) -> NoiseFit:
    """Return the likeliest curve whose share of wrong labels lies within the bounds."""
    from scipy.optimize import minimize

    terms = np.column_stack([part.log_odds, np.arcsinh(part.log_odds / BEND), np.ones(len(part.log_odds))])
    contradictions = part.contradicted.sum()  # as the loss's unit, so that rare ones do not end the search early

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        noise, linear = expit(parameters[0]), terms @ parameters[1:]
        right, mistaken = expit(linear), expit(-linear)
        by_chance = mistaken / (classes - 1)
        agrees = (1 - noise) * right + noise * by_chance
        contradicts = (1 - noise) * mistaken + noise * (1 - by_chance)
        log_likelihood = np.sum(part.agreed * np.log(agrees) + part.contradicted * np.log(contradicts))
        by_agreement = part.agreed / agrees - part.contradicted / contradicts
        by_linear = by_agreement * (1 - noise - noise / (classes - 1)) * right * mistaken
        by_noise = by_agreement * (by_chance - right) * noise * (1 - noise)
        gradient = np.append(by_noise.sum(), by_linear @ terms)
        return -log_likelihood / contradictions, -gradient / contradictions

    start = [logit(np.clip(FIRST_NOISE, *noise_bounds)), 1.0, 1.0, 0.0]
    bounds = [tuple(logit(noise_bounds)), (0, None), (0, None), (None, None)]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12})
    return NoiseFit(float(expit(best.x[0])), expit(-terms @ best.x[1:]), float(-best.fun * contradictions))
