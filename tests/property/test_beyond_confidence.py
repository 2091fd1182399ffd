"""The JSON, the gates, the page and the saved rule agree under embeddings, unknown classes, cascades and label sets.

Each seed's case gets an embedding and a text, and draws an error score, an unknown class and who takes doubtful rows.
"""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import errdash
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.ui.store import STORE
from errdash.ui.url_options import choices_for
from tests.property import reference
from tests.property.cases import ALL_SEEDS, MESSAGES, draw_case, pick, start_random
from tests.property.outcomes import assert_no_nan, evaluate, look_up
from tests.property.test_pages import OUTCOME, assert_shows
from tests.support.data import study_of
from tests.support.depth import some_thorough
from tests.support.pages import opened, text_of

DEFAULT_SEEDS = (0, 12, 15, 19, 21, 27, 28, 31, 39)
SCORES = ("own", "neighbours", "reference", "learned from text", "learned from embedding")
UNKNOWN = "stray"


def seeds(every=1):
    return some_thorough(ALL_SEEDS, lambda seed: seed in DEFAULT_SEEDS[::every])


def add_contents(frame, has_unknown):
    """A row has the same contents for every model and run."""
    numbers = frame.id.str[1:].astype(int).to_numpy()
    vectors = np.random.default_rng(0).normal(size=(numbers.max() + 1, 6))[numbers]
    if "truth" in frame:
        frame = frame.assign(truth=frame.truth.mask((numbers % 13 == 0) & has_unknown, UNKNOWN))
        vectors[:, 0] += 2 * (frame.truth == "dog")
    messages = [MESSAGES[age % len(MESSAGES)].format(number) for number, age in zip(numbers, frame.age, strict=True)]
    return frame.assign(vector=list(vectors.astype(np.float32)), message=messages)


def ask_for_score(way, case, random):
    if way == "own":
        return {}
    if way.startswith("learned"):
        return {"learn": {"learned": ["message" if way.endswith("text") else "vector"]}, "variant": "learned"}
    options = {"variant": pick(random, ["neighbours", "distance"] + ["trust"] * (case.kind != "right or wrong"))}
    if way == "reference":
        rows = next(iter(case.frames.values())).drop_duplicates("id").filter(regex="^tru|^correct|^vector")
        options["reference"] = rows.assign(vector=[vector + random.normal(size=6) for vector in rows.vector])
    return options


@cache
def draw_beyond(seed):
    case, random = draw_case(seed), start_random(seed, "beyond confidence")
    has_answers, has_one_truth = case.kind != "raw score", case.kind not in ("right or wrong", "multi-label")
    has_unknown = has_answers and has_one_truth and random.random() < 0.4
    case = replace(case, frames={name: add_contents(frame, has_unknown) for name, frame in case.frames.items()})
    takers = ["person", *["sets"] * 2 * (has_answers and has_one_truth)]
    taker = "cascade" if has_answers and case.ways["models"] == "two" else pick(random, takers)
    score = SCORES[seed % len(SCORES)] if has_answers and taker != "sets" else "own"

    # Each of these may leave no rule, which the other tests cover.
    dropped = {"guaranteed", "max_error", "reject_threshold", *(["variant"] if score != "own" else [])}
    if taker == "sets":
        dropped |= {*DECISION_OPTIONS, *REJECT_OPTIONS}
    if taker == "cascade":  # the other model must have answered every row
        dropped |= {"unanswered"}
    options = {name: value for name, value in case.options.items() if name not in dropped}
    options |= {"embedding": "vector", "model": next(iter(case.frames)), **ask_for_score(score, case, random)}
    options |= {"unknown": UNKNOWN} if has_unknown else {}
    options |= {"cascade": {"defer_to": "recent"}, "sets": {"set_coverage": 0.8}}.get(taker, {})
    if not has_answers and case.ways["decision"] == "none":
        options["best_f1"] = True
    if taker != "sets" and not {"review_budget", "review_cost"} & set(options):
        options["review_budget"] = 0.25
    return replace(case, ways=case.ways | {"score": score, "taker": taker, "unknown": has_unknown}, options=options)


@pytest.fixture
def case(seed):
    drawn = draw_beyond(seed)
    print(f"draw_beyond({seed})", drawn.ways, list(drawn.options))  # pytest shows it beside a failure
    judge(seed)
    return drawn


@cache
def judge(seed):
    try:
        result = evaluate(draw_beyond(seed))
    except errdash.InputError as refusal:
        if "too few errors to learn from" not in refusal.message or seed in DEFAULT_SEEDS:
            raise
        pytest.skip(refusal.message)
    return result, result.to_dict()["models"][0]


def list_test_rows(case):
    """Return the rows that are reported on, as the first model's file has them, and their weights."""
    frame = case.frames[case.options["model"]]
    rows = reference.split_rows(case, frame)[1]
    return frame.loc[rows.index], rows.weight.to_numpy() * np.ones(len(rows))


def test_the_default_seeds_cover_every_score_and_taker():
    cases = [draw_beyond(seed) for seed in DEFAULT_SEEDS]
    assert {case.ways["score"] for case in cases} == set(SCORES)
    assert {(case.ways["taker"], case.ways["unknown"]) for case in cases} == {
        (taker, has_unknown) for taker in ("person", "cascade", "sets") for has_unknown in (False, True)
    }


@pytest.mark.parametrize("seed", seeds())
def test_the_saved_rule_gives_the_figures_of_the_json(case, tmp_path):
    result, model = judge(case.seed)
    assert_no_nan(json.dumps(model))
    result.rule().save(tmp_path / "rule.json")
    rule, (rows, weights) = errdash.Rule.load(tmp_path / "rule.json"), list_test_rows(case)
    taker, score, files = case.ways["taker"], case.ways["score"], {}
    if score == "reference":
        files["reference"] = case.options["reference"]
    elif score == "neighbours":
        rule = result.rule()  # which has the file that it was measured against
    if taker == "cascade":
        files["defer_to"] = case.frames["recent"].loc[rows.index]
    applied = rule.apply(rows, **files)
    decided, found = applied.rows(), applied.to_dict()
    assert_no_nan(json.dumps(found))

    final = {"cascade": ("cascade.accuracy", "cascade_error"), "sets": ("sets.coverage", "set_coverage")}.get(taker)
    if final:
        share = look_up(model, final[0])
        assert found["planned"][final[1]] == pytest.approx(1 - share if taker == "cascade" else share)

    # Where the rule was fitted to these very rows, they are judged by cross-fitting, which a saved rule has no need of.
    if case.ways["split"] == "none" and (taker == "sets" or score not in ("own", "reference")):
        return
    if score == "neighbours" and (case.ways["groups"] != "none" or case.ways["runs"] == "seeds"):
        return  # a labelled row is not measured against its own group
    totals = {action: weights[decided.decision == action].sum() for action in model["actions"]}
    assert model["actions"] == pytest.approx(totals)
    if taker == "sets":
        is_right = [
            isinstance(text, str) and truth in json.loads(text)
            for truth, text in zip(rows.truth, decided.label_set, strict=True)
        ]
    elif taker == "cascade" and case.kind == "right or wrong":
        is_right = decided.final_grade == "right"
    elif taker == "cascade":
        is_right = decided.final_label.to_numpy(object) == reference.read_rows(case, rows).truth.to_numpy(object)
    else:
        return
    assert share == pytest.approx(np.average(is_right, weights=weights))
    if "prevalence" not in case.options:  # new rows are taken as they come
        assert found["observed"][final[1]]["value"] == pytest.approx(found["planned"][final[1]])


@pytest.mark.parametrize("seed", seeds())
def test_gates_judge_the_figures_of_the_json(case):
    model = judge(case.seed)[1]
    paths = {
        "accuracy": "accuracy" if case.ways["taker"] != "cascade" else "",
        "cascade_accuracy": "cascade.accuracy",
        "set_coverage": "sets.coverage",
        "set_size": "sets.mean_size",
        "unknown_roc_auc": f"unknown.variants.{case.options.get('variant', 'confidence')}.roc_auc",
    }
    values = {metric: value for metric, path in paths.items() if (value := look_up(model, path)) is not None}
    metrics = judge(case.seed)[0].metrics  # as a gate has them
    for metric, value in values.items():
        if case.ways["runs"] == "none":
            assert metrics[metric].value == pytest.approx(value), metric
        assert metrics[metric].value is not None, metric


@pytest.mark.parametrize("seed", seeds(every=2))
def test_the_page_shows_the_actions_of_the_json(case):
    handle = STORE.put(study_of(case.source, **case.keywords))
    text = text_of(opened("rejection", handle, **choices_for(Options(**case.keywords))))
    STORE.forget(handle)
    assert_no_nan(text)
    outcome = OUTCOME.search(text.replace("to “recent”", "to review"))
    actions = judge(case.seed)[1]["actions"]
    shown = dict(zip(("all", "accept", "pass", "flag", "review"), outcome.groups("0"), strict=True))
    doubtful = actions["review"] + actions.get("defer", 0)
    assert_shows(
        shown, {"accept": actions["accept"], "pass": actions["pass"], "flag": actions["flag"], "review": doubtful}
    )
