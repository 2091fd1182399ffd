"""Slides, headlines and curves show the policy in force, on the rows that can judge it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.analyses.errors import present as errors
from errdash.analyses.rejection import present as rejection
from errdash.metrics.estimate import Estimate
from errdash.render.blocks import Charts, Control, Explorer, add_sign, flatten_blocks, format_interval
from errdash.report.slides import slides
from errdash.wording import percent
from tests.support.data import evaluation_of, multiclass

EXAMPLES = Path(errdash.__file__).parent / "examples"
SMALL, LARGE = EXAMPLES / "quiz-small.csv", EXAMPLES / "quiz-large.csv"
UNSEEN = EXAMPLES / "unseen-digits.parquet"


def evaluate(source, **options):
    return errdash.evaluate(source, **options)._evaluation


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (multiclass(600), {"set_coverage": 0.95}),
        (multiclass(600), {"review_budget": 0.2}),
        ([SMALL, LARGE], {"defer_to": "quiz-large", "review_budget": 0.4}),
    ],
)
def test_the_opening_slide_accepts_what_the_policy_does(source, options):
    evaluation = evaluate(source, **options)
    opening, accepted = slides(evaluation)[0], evaluation.focus.decisions.action_totals()["accept"]
    picture = opening.still(evaluation.focus)
    assert opening.panel(evaluation) is None
    assert picture.counts[0] == accepted < picture.rows


@pytest.mark.parametrize("options", [{"learn": "logit_0,logit_1", "variant": "learned"}, {"variant": "trust"}])
def test_rejection_leads_with_the_rows_that_did_not_train_the_score(options):
    evaluation = evaluate(UNSEEN, review_budget=0.2, **options)
    explorer = next(block for block in flatten_blocks(rejection.blocks(evaluation)) if isinstance(block, Explorer))
    counted = rejection.ANALYSIS.to_json(evaluation.focus)["rejection"]["not_trained_on"]
    current = explorer.handles[0].current
    assert f"to {percent(counted['accuracy']['value'])}" in current.sentence
    assert current.counts[0] == counted["accepted"] and "only the half held out" in explorer.picture.note


def test_a_models_own_file_is_not_taken_for_the_other_models_answers():
    rule = errdash.evaluate([SMALL, LARGE], defer_to="quiz-large", review_budget=0.4).rule()
    with pytest.raises(errdash.InputError, match="this same file"):
        rule.apply(SMALL, defer_to=SMALL)
    assert "clearly above" not in rule.apply(SMALL, defer_to=LARGE).to_text(full=True)
    copy = pd.read_csv(SMALL)
    applied = rule.apply(SMALL, defer_to=copy)
    observed = applied.to_dict()["observed"]["cascade_error"]["value"]
    assert f"{observed:.1%} of the final answers are wrong, clearly above" in " ".join(
        applied.to_text(full=True).split()
    )


@pytest.mark.parametrize("noise", [1e-17, -1e-17, 3e-12])
def test_rounding_noise_is_written_as_zero(noise):
    assert format_interval(Estimate(0, min(0, noise), max(0, noise)), add_sign(percent)) == "0 pts"


def test_the_curves_that_are_drawn_together_differ_in_colour():
    blocks = flatten_blocks(errors.blocks(evaluate(UNSEEN)))
    charts = next(block for block in blocks if isinstance(block, Charts) and block.key == "curves").charts
    colours = [trace["line"]["color"] for trace in charts[1].figure["data"] if trace.get("name")]
    assert len(colours) == len(set(colours)) > 2
    assert "#56b4e9" not in colours, "the palette's second blue"


def test_a_learned_score_is_not_offered_a_gain_over_itself():
    generator = np.random.default_rng(0)
    length = generator.random(400)
    frame = pd.DataFrame({"correct": generator.random(400) < length, "age": length})
    evaluation = evaluation_of(frame, learn={"learned": ("age",)})
    assert [variant.key for variant in evaluation.focus.variants] == ["learned"]
    assert Control("over") not in list(flatten_blocks(errors.blocks(evaluation)))
