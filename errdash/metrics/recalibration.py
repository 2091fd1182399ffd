"""Ways to recalibrate a probability: each is fitted on some rows and applied to others."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array, dot

TEMPERATURE_RANGE = (0.001, 1000.0)


def _relative(weights: Array | None, rows: int) -> Array:
    """With a mean of 1, so that the tolerances of a fit mean the same on any scale."""
    return np.ones(rows) if weights is None else weights / weights.mean()


def fit_temperature(logits: Array, truth: Array, weights: Array | None = None) -> float:
    """The T for which softmax(logits / T) has the lowest log loss (Guo et al. 2017)."""
    from scipy.optimize import minimize_scalar  # slow to import, and rarely needed

    true_logits = logits[np.arange(len(logits)), truth]
    scored = np.isfinite(true_logits)  # no temperature helps a class that the model never scores
    gaps = logits[scored] - logits[scored].max(axis=1, keepdims=True)
    mass = _relative(weights, len(logits))[scored]
    shortfall = float(dot((logits.max(axis=1) - true_logits)[scored], mass))

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(dot(np.log(np.einsum("ij->i", np.exp(gaps * sharpness))), mass) + shortfall * sharpness)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURE_RANGE), options={"xatol": 1e-4}).x))


def fit_isotonic(confidence: Array, right: Array, weights: Array | None = None) -> Callable[[Array], Array]:
    """The rising map from confidence to the chance of being right that fits best. Weights must be above 0."""
    from scipy.optimize import isotonic_regression

    levels, level_of_row = np.unique(confidence, return_inverse=True)
    mass = _relative(weights, len(right))
    rows = np.bincount(level_of_row, weights=mass)
    fit = isotonic_regression(np.bincount(level_of_row, weights=right * mass) / rows, weights=rows)
    knots = np.unique(np.r_[fit.blocks[:-1], fit.blocks[1:] - 1])
    return lambda values: np.interp(values, levels[knots], fit.x[knots])


def fit_logistic(log_odds: Array, event: Array, weights: Array | None = None) -> tuple[float, float]:
    """The slope and intercept for which expit(slope * log_odds + intercept) has the lowest log loss (Platt 1999)."""
    from scipy.optimize import minimize

    mass = _relative(weights, len(event))

    def loss(line: Array) -> tuple[float, Array]:
        fitted = line[0] * log_odds + line[1]
        residuals = (expit(fitted) - event) * mass
        gradient = np.array([dot(residuals, log_odds), residuals.sum()]) / len(event)
        return float(dot(np.logaddexp(0, np.where(event, -fitted, fitted)), mass)) / len(event), gradient

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, method="BFGS", options={"gtol": 1e-8}).x
    return float(slope), float(intercept)
