"""What rounding the scores costs when predictions are reduced to counts: python -m benchmarks.rounding"""

import numpy as np
from scipy.special import expit, logit

import errdash
from benchmarks.common import predictions

KEYS = ("roc_auc_wrong", "pr_auc_wrong", "aurc", "arc_auc_above_baseline")

if __name__ == "__main__":
    frame = predictions(1_000_000)
    log_odds = logit(frame.confidence.clip(1e-15, 1 - 1e-15))
    ways = {"none": frame.confidence}
    ways |= {f"log-odds to {digits} decimals": expit(log_odds.round(digits)) for digits in (2, 1)}
    ways |= {f"confidence to {digits} decimals": frame.confidence.round(digits) for digits in (4, 2)}
    print("rounding", "table rows", *KEYS, "ece", sep=" | ")
    exact = None
    for name, confidence in ways.items():
        table = frame.assign(confidence=confidence).value_counts().reset_index()
        (model,) = errdash.evaluate(table, count="count").to_dict()["models"]
        values = np.array(
            [*(model["variants"]["confidence"][key]["value"] for key in KEYS), model["calibration"]["ece"]["value"]]
        )
        shown = (
            [f"{value:.4f}" for value in values] if exact is None else [f"{change:+.6f}" for change in values - exact]
        )
        exact = values if exact is None else exact
        print(name, f"{len(table):,}", *shown, sep=" | ")
