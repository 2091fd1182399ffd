"""The picture's counts at every stop, and the report's first screen."""

import numpy as np
import pytest

from errdash.analyses.decision.present import describe_decision_cost
from errdash.analyses.failures import present as failures
from errdash.analyses.rejection import present as rejection
from errdash.evaluation.metric_table import METRICS
from errdash.render.blocks import Explorer, flatten_blocks
from errdash.render.metric_blocks import metric_tile
from errdash.render.picture import Lane, Picture
from errdash.report import page, summary
from tests.support.data import binary, evaluation_of, multiclass, rare, view_of, with_sides
from tests.support.pages import plain


def lanes(frame, events, *masks):
    return [frame.w[mask & part].sum() for mask in masks for part in (True, events)]


def explorer_of(frame, **settings):
    blocks = flatten_blocks(rejection.blocks(evaluation_of(frame, weight="w", **settings)))
    return next(block for block in blocks if isinstance(block, Explorer))


def weighted(frame):
    return frame.assign(w=np.random.default_rng(1).uniform(0.5, 3, len(frame)))


@pytest.mark.parametrize("positive", [0, 1])
def test_accepted_rows_of_two_classes_pass_or_are_flagged(positive):
    frame = weighted(binary(200))
    shown, score, events = explorer_of(frame, positive=str(positive)), frame.iloc[:, 1], frame.y_true == positive
    flags = (score >= 0.5) == positive
    assert [shown.picture.rows, shown.picture.events] == pytest.approx(lanes(frame, events, frame.w > 0))
    for stop in shown.handles[0].stops:
        accepted = np.maximum(score, 1 - score) >= float(stop.threshold)
        assert stop.counts == pytest.approx(lanes(frame, events, accepted & ~flags, accepted & flags))


def test_many_classes_are_accepted_or_reviewed_and_priced():
    frame = weighted(multiclass(200))
    scores = frame[["ant", "bee", "cat", "dog"]]
    shown, wrong = explorer_of(frame, error_cost=4, review_cost=1), scores.idxmax(axis=1) != frame.y_true
    assert [shown.picture.rows, shown.picture.events] == pytest.approx(lanes(frame, wrong, frame.w > 0))
    for stop in shown.handles[0].stops:
        accepted, missed = lanes(frame, wrong, scores.max(axis=1) >= float(stop.threshold))
        assert stop.counts == pytest.approx((accepted, missed))
        cost = 4 * missed + frame.w.sum() - accepted
        assert float(stop.money.replace(",", "")) == pytest.approx(cost, abs=0.51)


def scaled(rows, events, counts):
    return Picture("rows", ("a", "b"), [Lane("pass", ""), Lane("flag", "")], rows, events, counts, is_scaled=True)


@pytest.mark.parametrize(("events", "per"), [(10_000, 1000), (5000, 10_000), (999_900, 100_000)])
def test_the_scarcer_kind_sets_the_scale_and_only_none_reads_as_zero(events, per):
    picture = scaled(1_000_000, events, (1, 0))
    assert (picture.per, picture.figures().counts[:2]) == (per, ["0", "<1"])


def test_scaled_counts_add_up_in_every_direction():
    for cells in np.random.default_rng(0).integers(20, 400, (200, 4)).tolist():
        figures = scaled(sum(cells), cells[0] + cells[2], (cells[0] + cells[1], cells[0])).figures()
        counts = np.array(figures.counts, int).reshape(2, 2)
        assert counts.sum() == 1000 and counts.ravel() == pytest.approx(1000 * np.array(cells) / sum(cells), abs=1)
        assert counts.sum(axis=1).tolist() == list(map(int, figures.totals))
        assert counts.sum(axis=0).tolist() == list(map(int, figures.of_kinds))


def first_page(evaluation):
    return plain(page.render(evaluation).split('class="summary"')[1].split("</section>")[0])


def test_a_first_page_gives_the_misses_on_one_scale():
    frame = rare()
    missed = ((frame.y_true == 1) & (frame.iloc[:, 1] < 0.5)).sum()
    counted = first_page(evaluation_of(frame))
    assert f"misses {missed}," in counted and f" {missed} missed" in counted and "Of every" not in counted
    in_shares = first_page(evaluation_of(binary(400)))
    assert "Of every 1,000 rows" in in_shares and "commonest mistake" not in in_shares


def test_a_first_page_avoids_a_metric_or_explains_it():
    assert "F1" not in first_page(evaluation_of(multiclass()))
    assert "average precision" not in first_page(evaluation_of({"a": binary(), "b": binary()})).lower()
    assert "F1 is high only if" in first_page(evaluation_of(binary(), best_f1=True))


def test_a_tile_mentions_guessing_only_as_a_warning():
    frame = binary(400)
    assert metric_tile(view_of(frame), METRICS["roc_auc"]).reference == ""
    for scores, warning in ((1 - frame.p, "worse than"), (np.resize([0.2, 0.8], 400), "not clearly better than")):
        assert metric_tile(view_of(frame.assign(p=scores)), METRICS["roc_auc"]).reference.startswith(warning)


def test_the_first_screen_names_the_hardest_class_and_not_the_one_called_1():
    frame = multiclass(300, names=("0", "1", "2", "3"))[["y_true"]].assign(y_pred=lambda rows: rows.y_true)
    frame.loc[frame.index[frame.y_true == "3"][:30], "y_pred"] = "2"
    first = page.render(evaluation_of(frame)).split('class="summary"')[1].split("Keep in mind")[0]
    assert "the most trouble with “3”" in first and "“1”" not in first and "Of every 1,000 rows" in first


def test_a_review_is_pictured_with_two_classes_only_where_it_was_asked_for():
    assert [lane.key for lane in summary.build_picture(view_of(binary())).lanes] == ["pass", "flag"]
    assert len(summary.build_picture(view_of(binary(), review_budget=0.2)).lanes) == 3


def test_a_raw_score_opens_with_an_example_threshold_and_no_jargon():
    frame = binary()
    raw = frame[["y_true"]].assign(score=frame.iloc[:, 1] * 40 - 9)
    first = page.render(evaluation_of(raw)).split('class="summary"')[1].split("Keep in mind")[0]
    assert "this one is an example" in first and "guessing would manage 50%" in first and "AUC" not in first


def test_a_cost_names_its_rule_and_its_rows():
    frame, prices = binary(400).assign(mass=2.5), {"fp_cost": 1, "fn_cost": 5, "weight": "mass"}
    total = 2.5 * ((frame.p >= 0.3) & (frame.y_true == 0)).sum() + 12.5 * ((frame.p < 0.3) & (frame.y_true == 1)).sum()
    model = view_of(frame, threshold=0.3, **prices)
    assert f"≥ 0.3) costs {model.words.money(total)} over 1,000 rows by weight" in describe_decision_cost(model)
    reviews = 2.5 * frame.p.between(0.2, 0.6, "left").sum()
    assert f"Its {reviews:,.0f} reviews cost extra" in describe_decision_cost(view_of(frame, band=(0.2, 0.6), **prices))


def test_a_sentence_says_which_review_it_means():
    frame = with_sides()
    assert rejection.describe_review(view_of(frame)).startswith("As an example, sending")
    assert rejection.describe_review(view_of(frame, review_budget=0.1)).startswith("Sending")
    banded = failures.describe_weak_spots(view_of(frame, band=(0.45, 0.55)))
    assert banded.startswith("Among the rows outside the band") and "of all rows outside the band" in banded


def test_accuracy_on_a_rare_class_is_set_against_never_flagging():
    assert "worse than never flagging" in metric_tile(view_of(rare(), threshold=0.001), METRICS["accuracy"]).reference
