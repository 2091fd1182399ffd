"""Rows that are not equal and independent."""

import numpy as np
import pandas as pd
from scipy.special import expit


def visits(patients=60, each=10, seed=0):
    """Most of the score's noise is shared within a patient."""
    generator = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), each)
    truth = (generator.random(len(patient)) < 0.3).astype(int)
    noise = generator.normal(0, 1.2, patients)[patient] + generator.normal(0, 0.8, len(patient))
    return pd.DataFrame(
        {
            "patient_id": [f"P{code:03}" for code in patient],
            "region": np.array(["north", "south", "west"])[patient % 3],
            "y_true": truth,
            "y_prob": expit(2 * truth - 1.5 + noise),
        }
    )
