"""A seed draws a file and its options together.

A new option joins with a function in FEATURES, and with what it changes in `reference.py`.
"""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.property import reference
from tests.support.depth import some_thorough

DEFAULT_SEEDS = range(42)
ALL_SEEDS = range(112)

ANIMALS = ["cat", "dog", "eel", "fox"]
CLASS_SCORES = [f"score_{name}" for name in ANIMALS]
ROLES = {
    "probability": {"truth": "truth", "score": "score", "score_label": "dog"},
    "logit": {"truth": "truth", "logits": "score", "score_label": "dog"},
    "raw score": {"truth": "truth", "score": "score", "score_label": "dog"},
    "class probabilities": {"truth": "truth", "probabilities": CLASS_SCORES},
    "class logits": {"truth": "truth", "logits": CLASS_SCORES},
    "right or wrong": {"correct": "correct", "confidence": "score"},
    "multi-label": {
        "one_hot": [f"true_{name}" for name in ANIMALS],
        "probabilities": CLASS_SCORES,
        "multi_label": True,
    },
}
FILE_WAYS = {
    "ties": ["none", "many"],
    "gaps": ["none", "none", "unscored"],
    "runs": ["none", "none", "seeds", "folds"],
    "models": ["one", "one", "two"],
    "split": ["none", "none", "column", "file"],
    "unasked": ["none", "none", "sampling weight", "training rows"],
    "layout": ["files", "stacked"],
    "text": ["none", "none", "message"],
}
# Three in five hold the word "card", in some letter case. The others only seem to.
MESSAGES = [
    "My card has not come yet, and I have been waiting for it for {} days",
    "CARD blocked! Please ring me back as soon as you can, in {} minutes",
    "For the last {} days nobody could tell me what became of my Card.",
    "I would like to discard the {} payments that were made last month",
    "Where are the {} cards that I ordered for the people in my office?",
]


def seeds(every=1):
    """Return a test's seeds. Of the default ones, only one in `every` always runs."""
    return some_thorough(ALL_SEEDS, lambda seed: seed in DEFAULT_SEEDS[::every])


@dataclass(frozen=True)
class Case:
    seed: int
    ways: dict  # by trait of the file or by feature, the way that was drawn
    frames: dict  # by model
    options: dict = field(default_factory=dict)

    def __str__(self):
        return f"Seed {self.seed}; `draw_case({self.seed})` gives it again.\n{self.ways}\n{self.options}"

    @property
    def kind(self):
        return self.ways["kind"]

    @property
    def roles(self):
        return ROLES[self.kind] | {"id": "id", "wrongness": "doubt"}

    @property
    def source(self):
        """The tables to hand to errdash."""
        if self.ways["split"] != "file":
            if self.ways["models"] == "two" and self.ways["layout"] == "stacked":
                return pd.concat(
                    [frame.assign(checkpoint=name) for name, frame in self.frames.items()], ignore_index=True
                )
            return self.frames
        return {name: frame[frame.split == "test"].drop(columns="split") for name, frame in self.frames.items()}

    @property
    def keywords(self):
        """Every keyword of `errdash.evaluate`."""
        keywords = self.roles | self.options
        if self.ways["runs"] != "none":
            keywords["run"] = "run"
        if self.ways["split"] == "column":
            keywords["choose_on"] = ["split = validation"]
        if self.ways["split"] == "file":
            tuning_frames = [frame[frame.split == "validation"] for frame in self.frames.values()]
            keywords["choose_on_file"] = [frame.drop(columns="split") for frame in tuning_frames]
        return keywords


def pick(random, choices):
    return choices[random.integers(len(choices))]


# Files


def draw_frames(random, ways):
    """Return a table for each model. All have the same rows, and a column for every option that names one."""
    count = int(random.integers(300, 600))
    shares = [0.35, 0.3, 0.2, 0.15] if ways["kind"].startswith("class") else pick(random, [[0.5, 0.5], [0.85, 0.15]])
    rows = pd.DataFrame(
        {
            "id": [f"r{number}" for number in range(count)],
            "age": random.integers(18, 90, count),
            "site": random.choice(["north", "south", "west"], count),
            "clinic": [f"c{number}" for number in random.integers(0, count // 3, count)],
            "stands_for": random.uniform(0.5, 4, count).round(2),
            "amount": random.integers(0, 30, count),
        }
    )
    if ways["split"] != "none":
        rows["split"] = random.choice(["train", "validation", "test"], count, p=[0.1, 0.5, 0.4])
    if ways["unasked"] == "sampling weight":
        rows["sample_weight"] = 1 + rows.amount % 4
    if ways["unasked"] == "training rows":
        rows["is_train"] = (rows.amount % 6 == 1).astype(int)
    if ways["text"] == "message":
        rows["message"] = [MESSAGES[age % len(MESSAGES)].format(number) for number, age in enumerate(rows.age)]
    if ways["runs"] == "folds":
        rows["run"] = random.integers(1, 4, count)
    if ways["kind"] == "multi-label":
        has_class = random.random((count, len(ANIMALS))) < [0.5, 0.4, 0.3, 0.15]
    else:
        has_class = random.multinomial(1, shares, count).astype(bool)

    def draw_model():
        skill = random.uniform(1.5, 3)
        copies = [rows.assign(run=run) for run in (1, 2)] if ways["runs"] == "seeds" else [rows]
        outputs = [copy.assign(**draw_outputs(random, ways, has_class, skill)) for copy in copies]
        return pd.concat(outputs, ignore_index=True)

    return {name: draw_model() for name in (["old", "recent"] if ways["models"] == "two" else ["only"])}


def empty_scores(random, frames):
    """Each model lacks the scores of a few rows of its own."""
    for frame in frames.values():
        frame.loc[random.random(len(frame)) < 0.025, frame.columns.str.startswith("score")] = np.nan


def draw_outputs(random, ways, has_class, skill):
    """Return the columns of the truth, the scores and a scoring variant."""
    kind, decimals = ways["kind"], 1 if ways["ties"] == "many" else 6
    logits = skill * (has_class - 0.5) + random.normal(size=has_class.shape)
    columns = {"doubt": (random.normal(size=len(logits)) - np.abs(logits[:, 1])).round(decimals)}
    if kind == "right or wrong":
        return columns | {"correct": has_class[:, 0].astype(int), "score": expit(logits[:, 0] + 1).round(decimals)}
    if kind == "multi-label":
        columns |= {f"true_{name}": has_class[:, at].astype(int) for at, name in enumerate(ANIMALS)}
        return columns | dict(zip(CLASS_SCORES, expit(logits).round(decimals).T, strict=True))
    columns["truth"] = np.array(ANIMALS)[has_class.argmax(axis=1)]
    if kind == "class logits":
        if ways["ties"] == "many":
            # Whole rows repeat. Rounded logits would also tie when a constant apart, but only in exact arithmetic.
            logits = skill * (has_class - 0.5) + random.choice(random.normal(size=(25, len(ANIMALS))), len(logits))
        return columns | dict(zip(CLASS_SCORES, logits.round(6).T, strict=True))
    if kind == "class probabilities":
        votes = 20 if ways["ties"] == "many" else 1_000_000
        probabilities = random.multinomial(votes, softmax(logits, axis=1)) / votes
        return columns | dict(zip(CLASS_SCORES, probabilities.T, strict=True))
    scores = {"probability": expit(logits[:, 1]), "logit": logits[:, 1], "raw score": 50 + 3 * logits[:, 1]}
    return columns | {"score": scores[kind].round(decimals)}


# Options. Each function returns the ways that suit the case so far, with the options that ask for each.


def offer_labels(case, random):
    if case.kind == "right or wrong":
        return {"none": {}}
    return {"dog": {"positive": "dog"}, "cat": {"positive": "cat"}}


def offer_unanswered(case, random):
    may_skip = case.ways["gaps"] == "unscored" and case.seed % 4 == 0
    return {"wrong": {}} | ({"skip": {"unanswered": "skip"}} if may_skip else {})


def offer_weights(case, random):
    ways = {"none": {}, "column": {"weight": "stands_for"}}
    if case.kind != "right or wrong":
        ways["prevalence"] = {"prevalence": pick(random, [0.1, 0.3]), **pick(random, [{}, ways["column"]])}
    return ways


def offer_groups(case, random):
    return {"none": {}, "column": {"group": "clinic"}}


def offer_filters(case, random):
    conditions = list(reference.FILTERS)[:2]
    return {"none": {}, "some": {"where": pick(random, [conditions[:1], conditions[1:], conditions])}}


def offer_phrases(case, random):
    if case.ways["text"] == "none":
        return {"none": {}}
    return {"none": {}, "contains": {"where": [*case.options.get("where", ()), "message contains card"]}}


def offer_decisions(case, random):
    if case.kind == "right or wrong":
        return {"none": {}}
    # Scores that rows have, so that some lie on the threshold itself.
    scores = reference.read_rows(case, next(iter(case.frames.values()))).query("is_scored").score
    low, high = scores.quantile([random.uniform(0.2, 0.45), random.uniform(0.55, 0.85)], "nearest").round(6)
    recall, precision = {"min_recall": pick(random, [0.7, 0.9])}, {"min_precision": pick(random, [0.6, 0.8])}
    costs = {"fp_cost": pick(random, [1, 8]), "fn_cost": pick(random, [5, "amount"])}
    prices = pick(random, [{}, {}, costs])
    return {
        "none": {},
        "threshold": {"threshold": pick(random, [low, high]), **prices},
        "band": {"band": pick(random, [(low, high), (low, high), (-np.inf, high), (low, np.inf)]), **prices},
        "best F1": {"best_f1": True, **prices},
        "target": pick(random, [recall, precision]) | prices,
        "both targets": {"min_recall": 0.97, "min_precision": 0.9, **prices},
        "guaranteed": pick(random, [recall, precision, recall | precision]) | {"guaranteed": True},
        "costs": costs,
    }


def lacks_labels(case):
    """Whether no row may be right or wrong: a raw score needs a threshold, and a guarantee may give none."""
    return case.kind == "raw score" and case.ways["decision"] in ("none", "guaranteed")


def offer_variants(case, random):
    if lacks_labels(case):
        return {"default": {}}
    ways = {"default": {}, "column": {"variant": "doubt"}}
    if case.kind.startswith("class"):
        # Unlike rows of twentieths can have one entropy, but only in exact arithmetic.
        is_coarse = case.kind == "class probabilities" and case.ways["ties"] == "many"
        ways["computed"] = {"variant": pick(random, ["margin", "gini"] if is_coarse else ["margin", "entropy", "gini"])}
    return ways


def offer_reject_rules(case, random):
    if lacks_labels(case):
        return {"none": {}}
    by_variant = {"confidence": 1.5 if case.kind == "raw score" else 0.7, "doubt": -0.5, "margin": 0.3}
    threshold = by_variant.get(case.options.get("variant", "confidence"), 0.6)
    costs = {"error_cost": pick(random, [6, "amount"]), "review_cost": 1}
    prices = pick(random, [{}, {}, costs])
    return {
        "none": {},
        "threshold": {"reject_threshold": threshold, **prices},
        "budget": {"review_budget": pick(random, [0.05, 0.2, 0.5]), **prices},
        "guarantee": {"max_error": pick(random, [0.05, 0.15, 0.25]), **prices},
        "costs": costs,
    }


FEATURES = {
    "positive": offer_labels,
    "unanswered": offer_unanswered,
    "weights": offer_weights,
    "groups": offer_groups,
    "filter": offer_filters,
    "phrase": offer_phrases,
    "decision": offer_decisions,
    "variant": offer_variants,
    "reject": offer_reject_rules,
}


def start_random(seed, name):
    """Each feature has a stream of its own, so a new one leaves the others' draws as they were."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def draw_file_ways(seed):
    kind = list(ROLES)[seed % len(ROLES)]
    return {"kind": kind} | {trait: pick(start_random(seed, trait), ways) for trait, ways in FILE_WAYS.items()}


def draw_case(seed, *, changed=None):
    """Return the seed's case. The feature named by `changed` takes another of its ways, on the same file."""
    ways = draw_file_ways(seed)
    case = Case(seed, ways, draw_frames(start_random(seed, "rows"), ways))
    if ways["gaps"] == "unscored":
        empty_scores(start_random(seed, "unscored"), case.frames)
    for feature, offer in FEATURES.items():
        random = start_random(seed, feature)
        offered = offer(case, random)
        way = pick(random, list(offered))
        if feature == changed:
            way = pick(random, [other for other in offered if offered[other] != offered[way]] or [way])
        case = replace(case, ways=case.ways | {feature: way}, options=case.options | offered[way])
    return case


def list_ways(case):
    """Return every (trait or feature, way) that could have been drawn for this case."""
    offered = {feature: offer(case, start_random(case.seed, feature)) for feature, offer in FEATURES.items()}
    return {(name, way) for name, ways in ({"kind": ROLES} | FILE_WAYS | offered).items() for way in ways}
