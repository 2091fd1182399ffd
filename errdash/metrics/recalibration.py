"""Ways to recalibrate a probability: each is fitted on some rows and applied to others."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array, dot

TEMPERATURE_RANGE = (0.001, 1000.0)


def fit_temperature(logits: Array, truth: Array) -> float:
    """The T for which softmax(logits / T) has the lowest log loss (Guo et al. 2017)."""
    from scipy.optimize import minimize_scalar  # slow to import, and rarely needed

    true_logits = logits[np.arange(len(logits)), truth]
    scored = np.isfinite(true_logits)  # no temperature helps a class that the model never scores
    gaps = logits[scored] - logits[scored].max(axis=1, keepdims=True)
    shortfall = float((logits.max(axis=1) - true_logits)[scored].sum())

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(np.log(np.einsum("ij->i", np.exp(gaps * sharpness))).sum() + shortfall * sharpness)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURE_RANGE), options={"xatol": 1e-4}).x))


def fit_isotonic(confidence: Array, right: Array) -> Callable[[Array], Array]:
    """The rising map from confidence to the chance of being right that fits best."""
    from scipy.optimize import isotonic_regression

    levels, level_of_row, rows = np.unique(confidence, return_inverse=True, return_counts=True)
    fit = isotonic_regression(np.bincount(level_of_row, weights=right) / rows, weights=rows)
    knots = np.unique(np.r_[fit.blocks[:-1], fit.blocks[1:] - 1])
    return lambda values: np.interp(values, levels[knots], fit.x[knots])


def fit_logistic(log_odds: Array, event: Array) -> tuple[float, float]:
    """The slope and intercept for which expit(slope * log_odds + intercept) has the lowest log loss (Platt 1999)."""
    from scipy.optimize import minimize

    def loss(line: Array) -> tuple[float, Array]:
        fitted = line[0] * log_odds + line[1]
        residuals = expit(fitted) - event
        gradient = np.array([dot(residuals, log_odds), residuals.sum()]) / len(event)
        return float(np.logaddexp(0, np.where(event, -fitted, fitted)).mean()), gradient

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, method="BFGS", options={"gtol": 1e-8}).x
    return float(slope), float(intercept)
