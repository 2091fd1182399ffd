"""Is "where it got worse" found where it is, and only there? python -m benchmarks.worse [PAIRS [TIMED_ROWS]]"""

import sys
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.common import report
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.worse.compute import WorseSlice, find_worse_slices
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.study import loading

SITES = list("ABCDEFGHIJ")
WORDS = np.array([f"w{number}" for number in range(300)])
SHARED = 0.5  # of a row's difficulty, between the two models
IN_GROUP = 0.4  # of a model's own luck, among the rows of a group


class World(NamedTuple):
    name: str
    rows: int
    groups: int = 0
    has_weights: bool = False
    has_text: bool = False
    gain: float = 0  # in accuracy, outside the site that fell


EQUAL = (
    World("plain", 5000),
    World("60 groups", 5000, groups=60),
    World("weights", 5000, has_weights=True),
    World("a text", 5000, has_text=True),
    World("300 groups, weights and a text", 5000, 300, has_weights=True, has_text=True),
)
FALLEN = (
    World("the rest unchanged", 20_000),
    World("the rest 3 points better", 20_000, gain=0.03),
    World("the rest 2 points worse", 20_000, gain=-0.02),
    World("with weights and a text", 20_000, has_weights=True, has_text=True),
    World("in 4,000 groups", 20_000, groups=4000),
)


def draw_pair(world: World, seed: int, fall: float = 0) -> Evaluation:
    """The old model is right on 90% of the rows, less so in the app. The new one loses `fall` at site C."""
    random, rows = np.random.default_rng(seed), world.rows
    units = world.groups or rows
    group = random.integers(0, units, rows) if world.groups else np.arange(rows)
    site, channel = random.integers(0, len(SITES), units)[group], random.integers(0, 4, rows)
    truth, difficulty = random.integers(0, 2, rows), random.normal(size=rows)
    columns = {
        "y": truth,
        "site": pd.Categorical.from_codes(site, SITES),
        "channel": pd.Categorical.from_codes(channel, ["app", "web", "shop", "phone"]),
        "age": random.integers(18, 90, units)[group],
    }
    accuracy = np.where(channel == 0, 0.84, 0.92)
    changes = {"old": 0, "new": np.where(site == SITES.index("C"), -fall, world.gain)}
    for name, change in changes.items():
        luck = IN_GROUP**0.5 * random.normal(size=units)[group] + (1 - IN_GROUP) ** 0.5 * random.normal(size=rows)
        margin = ndtri(accuracy + change) + SHARED**0.5 * difficulty + (1 - SHARED) ** 0.5 * luck
        columns[name] = expit(margin * (2 * truth - 1))
    if world.groups:
        columns["patient"] = group
    if world.has_weights:
        columns["w"] = random.lognormal(0, 0.7, rows)
    if world.has_text:
        columns["text"] = [" ".join(words) for words in WORDS[(random.random((rows, 12)) ** 2 * 300).astype(int)]]
    roles = {"truth": "y", "score": ["old", "new"], "text": ["text"] if world.has_text else None}
    options = Options.of(
        roles | {"group": "patient" if world.groups else None, "weight": "w" if world.has_weights else None}
    )
    return Evaluation.of(loading.load(pd.DataFrame(columns), options), options)


def search(world: World, seed: int, fall: float = 0) -> list[WorseSlice]:
    return find_worse_slices(*draw_pair(world, seed, fall).models)


def names_site(slices: list[WorseSlice]) -> bool:
    return any((part.column, part.value) == ("site", "C") for spot in slices[:1] for part in spot.where)


def time_search(world: World) -> None:
    old, new = models = draw_pair(world, 0, 0.1).models
    start = time.process_time()
    comparison.compare(old, [new], comparison.list_shown_metrics(models))
    compared = time.process_time()
    find_worse_slices(old, new)
    comparing, searching = compared - start, time.process_time() - compared
    detail = f"{searching:.2f} s against {comparing:.2f} s of CPU"
    report(f"Search / comparison, {world.rows:,} rows, {world.name}", searching / comparing, "", detail)


def main(pairs: int = 200, timed_rows: int = 10_000_000) -> None:
    """Half as many pairs are drawn of the larger files, and half again of those with a text."""
    for world in EQUAL:
        share = np.mean([bool(search(world, seed)) for seed in range(pairs // (1 + world.has_text))])
        report(f"Equal models, {world.name}: share with a finding", float(share), "<= 0.05")
    for world in FALLEN:
        share = np.mean([names_site(search(world, seed, 0.1)) for seed in range(pairs // 2 // (1 + world.has_text))])
        report(f"A site falls 10 points, {world.name}: share found", float(share), ">= 0.9")
    for world in FALLEN[1:3]:
        time_search(world._replace(rows=timed_rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
