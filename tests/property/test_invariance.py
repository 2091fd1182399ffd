"""What must change nothing: the order of the rows, the test rows' labels, and what was computed before."""

from dataclasses import replace

import pytest

from errdash import Result
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from tests.property.cases import (
    ALL_SEEDS,
    DEFAULT_SEEDS,
    FEATURES,
    ROLES,
    draw_case,
    draw_file_ways,
    seeds,
    start_random,
)
from tests.property.outcomes import assert_agrees, evaluate, judge, look_up
from tests.support.data import study_of
from tests.support.depth import some_thorough

SPLIT_SEEDS = [seed for seed in ALL_SEEDS if draw_file_ways(seed)["split"] != "none"]
THRESHOLDS = ("decision.threshold", "decision.rule", "band.low", "band.high", "rejection.threshold", "rejection.rule")


@pytest.mark.parametrize("seed", seeds())
def test_the_order_of_the_rows_changes_nothing(case):
    random = start_random(case.seed, "order")
    frames = {name: frame.sample(frac=1, random_state=random, ignore_index=True) for name, frame in case.frames.items()}
    shuffled = evaluate(replace(case, frames=frames)).to_dict()
    for model in shuffled["models"]:
        if case.ways["gaps"] != "none":
            del model["notes"]  # they name the rows without a score by number
        if model["weak_spots"]:
            del model["weak_spots"]["slices"]  # they are found on one seeded half, and confirmed on the other
    for pairing in shuffled["pairings"] + (look_up(shuffled, "ranking.pairings") or []):
        del pairing["how"]  # it says whether the ids were needed
    assert_agrees(judge(case.seed)[0], shuffled)


def change_test_labels(case, frame):
    frame, is_test = frame.copy(), frame.split == "test"
    roles = ROLES[case.kind]
    if "truth" in roles:
        frame.loc[is_test, "truth"] = frame.truth.replace({"cat": "dog", "dog": "cat"})
    else:
        columns = roles.get("one_hot", ["correct"])
        frame.loc[is_test, columns] = 1 - frame[columns]
    return frame


@pytest.mark.parametrize("seed", some_thorough(SPLIT_SEEDS, lambda place: SPLIT_SEEDS[place] in DEFAULT_SEEDS[::2]))
def test_the_labels_of_the_test_rows_move_no_threshold(case):
    frames = {name: change_test_labels(case, frame) for name, frame in case.frames.items()}
    changed = evaluate(replace(case, frames=frames)).to_dict()["models"]
    for before, after in zip(judge(case.seed)[0]["models"], changed, strict=True):
        assert [look_up(after, path) for path in THRESHOLDS] == [look_up(before, path) for path in THRESHOLDS]
        assert (after["accuracy"], after["positive"]) != (before["accuracy"], before["positive"])


@pytest.mark.parametrize("seed", seeds(every=9))
def test_a_warm_cache_gives_what_a_fresh_one_gives(case):
    # Each differs from the case in one feature, which is where a cache would mistake one for another.
    # What counts as a row is settled when the study is read, so that stays.
    cases = [case, *(draw_case(case.seed, changed=feature) for feature in FEATURES if feature != "unanswered")]
    fresh = [evaluate(variation).to_dict() for variation in cases]
    study = study_of(case.source, **case.keywords)
    for place in start_random(case.seed, "order").permutation(len(cases)):
        print("Then:", cases[place].options)
        warm = Result(Evaluation.of(study, Options(**cases[place].keywords))).to_dict()
        for model in (*warm["models"], *fresh[place]["models"]):
            model["roles"].pop("ignore", None)  # it holds the weight that was named when the study was read
        assert_agrees(warm, fresh[place])
