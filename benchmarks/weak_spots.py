"""Are weak spots and subgroup gaps found where they are, and only there? python -m benchmarks.weak_spots [SAMPLES]"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.analyses.failures import slices
from errdash.analyses.failures.slices import Mistakes
from errdash.analyses.subgroups import compute as subgroups
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options
from errdash.study import loading

KINDS = ("errors", "misses", "false-alarms")
SHARED = 0.6  # of the score's noise, within a group


class World(NamedTuple):
    groups: int  # 0 for independent rows
    rows: int  # before down-sampling
    prevalence: float
    keep_one_in: int = 1  # of the negatives


NOISE = (
    World(0, 3000, 0.3),
    World(60, 600, 0.3),
    World(60, 3000, 0.3),
    World(200, 2000, 0.3),
    World(1000, 10_000, 0.3),
    World(0, 40_000, 0.02, 20),
    World(60, 20_000, 0.03, 20),
    World(200, 40_000, 0.02, 20),
    World(1000, 40_000, 0.02, 20),
)
HOLES = (World(0, 30_000, 0.01), World(0, 30_000, 0.01, 20), World(1000, 30_000, 0.01), World(1000, 30_000, 0.01, 20))


def sample(world: World, seed: int, hole: bool = False) -> pd.DataFrame:
    """Site, sex and age are constant within a group. With `hole`, positives in the app score far lower."""
    generator, rows, count = np.random.default_rng(seed), world.rows, world.groups or world.rows
    sizes = generator.lognormal(0, 0.8, count)
    group = generator.choice(count, rows, p=sizes / sizes.sum()) if world.groups else np.arange(rows)
    truth = generator.random(rows) < world.prevalence * generator.uniform(0.2, 1.8, count)[group]
    noise = SHARED**0.5 * generator.normal(size=count)[group] + (1 - SHARED) ** 0.5 * generator.normal(size=rows)
    channel = generator.integers(0, 4, rows)
    evidence = truth * np.where(hole & (channel == 0), 0.5, 2.0) + noise
    kept = truth | (generator.integers(0, world.keep_one_in, rows) == 0)
    group, rows = group[kept], int(kept.sum())
    return pd.DataFrame(
        {
            "y": truth[kept].astype(int),
            "p": expit(2 * evidence[kept] - 2 + np.log(world.prevalence / (1 - world.prevalence))),
            "site": generator.choice(list("ABCDEF"), count)[group],
            "sex": generator.choice(["F", "M"], count)[group],
            "age": generator.integers(18, 90, count)[group],
            "channel": np.array(["app", "web", "shop", "phone"])[channel[kept]],
            "length": generator.lognormal(4, 1, rows).round(),
        }
        | ({"patient": group} if world.groups else {})
        | ({"w": np.where(truth[kept], 1.0, world.keep_one_in)} if world.keep_one_in > 1 else {})
    )


def judged(world: World, frame: pd.DataFrame) -> ModelEvaluation:
    """At the threshold halfway between the classes."""
    study = loading.load(frame, Options(truth="y", score=["p"], exact_roles=True))
    sampling = {"group": "patient" if world.groups else None, "weight": "w" if world.keep_one_in > 1 else None}
    return Evaluation.of(study, Options.of({"threshold": world.prevalence} | sampling)).focus


def false_alarms(world: World, seed: int) -> list[bool]:
    """Whether noise gave a weak spot of each kind, and a real gap by site, by sex and by channel."""
    model = judged(world, sample(world, seed))
    spots = [
        bool(slices.find_weak_spots(model.decisions.decided_rows, Mistakes(kind, model.decisions.positive)))
        for kind in KINDS
    ]
    tables = [subgroups.compare_subgroups(model, column) for column in ("site", "sex", "channel")]
    return spots + [any(result.is_real for one in table for result in one.results.values()) for table in tables]


def finds_hole(world: World, seed: int) -> bool:
    model = judged(world, sample(world, seed, hole=True))
    spots = slices.find_weak_spots(model.decisions.decided_rows, Mistakes("misses", model.decisions.positive))
    return any((one.column, one.value) == ("channel", "app") for spot in spots[:3] for one in spot.where)


def _print(world: World, shares: list[float]) -> None:
    cells = [f"{world.groups:,}" if world.groups else "none", f"{world.rows:,}", f"{world.prevalence:.0%}"]
    cells += ["all" if world.keep_one_in == 1 else f"1 in {world.keep_one_in}", *(f"{one:.1%}" for one in shares)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main(samples: int) -> None:
    print("| Groups | Rows | Positives | Negatives kept | Hole in the top three |")
    for world in HOLES:
        _print(world, [float(np.mean([finds_hole(world, seed) for seed in range(samples)]))])
    print("| Groups | Rows | Positives | Negatives kept | Errors | Misses | False alarms | Site | Sex | Channel |")
    for world in NOISE:
        _print(world, np.mean([false_alarms(world, seed) for seed in range(samples)], axis=0).tolist())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
