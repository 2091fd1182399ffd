"""Simulated models with several seeds each."""

import numpy as np
import pandas as pd
from scipy.special import expit


def seeds(seed=0, skills=(1.0, 1.0), runs=(5, 5), rows=300, seed_noise=0.3, own_noise=0.5):
    """Models on the same test rows. Each has quirks that all its seeds share, and each seed a skill of its own."""
    generator = np.random.default_rng(seed)
    truth, hard = generator.integers(0, 2, rows), generator.normal(size=rows)
    shared = {"id": np.arange(rows), "y_true": truth, "w": generator.uniform(1, 4, rows), "site": np.arange(rows) % 30}
    frames = []
    for name, skill, count in zip("ab", skills, runs, strict=False):
        quirks = own_noise * generator.normal(size=rows)
        for run in range(count):
            signal = (skill + seed_noise * generator.normal()) * (2 * truth - 1)
            score = expit(signal + hard + quirks + 0.2 * generator.normal(size=rows))
            frames.append(pd.DataFrame({"model": name, "seed": run, **shared, "y_prob": score}))
    return pd.concat(frames, ignore_index=True)


def one_model(**more):
    return seeds(skills=(1.0,), **more).drop(columns="model")
