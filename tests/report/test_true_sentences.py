"""A sentence names what it rests on, and agrees with the picture beside it."""

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.analyses.analysis import blocks_of
from errdash.analyses.calibration.present import describe_calibration
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification.present import describe_commonest_mistake
from errdash.analyses.failures.present import describe_weak_spots
from errdash.analyses.worse.present import describe_worse
from errdash.evaluation.metric_table import METRICS
from errdash.render.blocks import Charts, Control, Explorer, Lead, Notice, flatten_blocks
from errdash.render.metric_blocks import choose_format
from errdash.report.slides import slides
from tests.support.data import binary, evaluation_of, view_of
from tests.support.kinds import GRADED, graded


def list_blocks(key, evaluation, kind):
    return [block for block in flatten_blocks(blocks_of(ANALYSES[key], evaluation)) if isinstance(block, kind)]


def test_among_many_models_a_fall_names_the_one_that_it_is_from():
    first = binary(3000).assign(site=np.resize(list("ABC"), 3000))
    broken = first.assign(p=first.p.where(first.site != "C", 1 - first.p))
    many = evaluation_of({"one": first, "two": first.assign(p=first.p**1.1), "three": broken}, model="three")
    assert describe_worse(many).startswith("“three” got worse than “one” where site = C")
    assert describe_worse(evaluation_of({"one": first, "three": broken})).startswith("“three” got worse where site = C")


def test_a_probability_that_is_off_both_ways_gets_both_stretches():
    generator = np.random.default_rng(0)
    stated = expit(generator.normal(-7.5, 2.6, 100_000))
    chance = np.where((stated > 0.01) & (stated < 0.03), 0.001, np.maximum(stated, 0.002))
    frame = pd.DataFrame({"y_true": (generator.random(len(stated)) < chance).astype(int), "p": stated})
    sentence = describe_calibration(view_of(frame))
    assert "is too low where it states 0% to" in sentence and "is too high where it states" in sentence


def test_a_spot_that_holds_most_rows_is_set_against_the_others():
    site = np.resize(list("AAAB"), 4000)
    is_wrong = np.random.default_rng(0).random(4000) < np.where(site == "A", 0.3, 0.05)
    truth = np.arange(4000) // 4 % 2
    frame = pd.DataFrame({"y_true": truth, "y_pred": truth ^ is_wrong, "site": site})
    assert f"against {is_wrong[site == 'B'].mean():.1%} of the other rows" in describe_weak_spots(view_of(frame))


def test_a_tie_is_not_called_the_commonest_mistake():
    frame = pd.DataFrame({"y_true": list("aabbab") * 5, "y_pred": list("aabbba") * 5})
    assert describe_commonest_mistake(view_of(frame)).startswith("One of the commonest mistakes is")
    assert describe_commonest_mistake(view_of(frame[:-1])).startswith("The commonest mistake is “a” taken for “b”")


def test_a_saved_figure_of_errors_names_the_threshold_behind_them():
    evaluation = evaluation_of(binary(), threshold=0.3)
    charts = [chart for panel in list_blocks("errors", evaluation, Charts) for chart in panel.charts]
    assert charts and all("≥ 0.3" in chart.stamp.text for chart in charts)
    # A slider would leave the stamp behind. Its charts mark the threshold themselves.
    (explorer,) = list_blocks("classification", evaluation, Explorer)
    assert not any(chart.stamp.decision for chart in explorer.charts)


def test_an_example_that_ties_leave_empty_says_so_and_is_not_offered():
    frame = graded().assign(confidence=np.resize([0.5, 0.7, 0.8, 0.9], 400))[["correct", "confidence"]]
    evaluation = evaluation_of(frame, {"correct": "correct", "confidence": "confidence"})
    notices = [notice.text for notice in list_blocks("rejection", evaluation, Notice)]
    assert "A review of at most 10% takes no row, since the most doubtful 25.0% all have the same score." in notices
    assert Control("adopt-review") not in list_blocks("rejection", evaluation, Control)


def test_the_opening_slide_of_a_cascade_states_the_accuracy_that_it_pictures():
    pair = {"small": graded(), "large": graded(skill=2)}
    evaluation = evaluation_of(pair, GRADED, defer_to="large", review_budget=0.4)
    opening = slides(evaluation)[0]
    picture = opening.still(evaluation.focus)
    assert f"accuracy is {1 - picture.events / picture.rows:.1%}" in opening.answer[0]


def test_doubts_about_labels_name_the_model_that_has_them():
    pair = {"plain": binary(), "sharp": binary(sharpness=3)}
    for name in pair:
        assert list_blocks("labels", evaluation_of(pair, model=name), Lead)[0].first.startswith(f"Judged by “{name}”")


def test_a_large_ratio_has_four_digits():
    show = choose_format(METRICS["lr_positive"])
    assert list(map(show, (0.1234, 12.3456, 632.579, 2535.396))) == ["0.123", "12.35", "632.6", "2,535"]
