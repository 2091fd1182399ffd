"""Another model takes the doubtful rows. Every figure is checked against a plain loop."""

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.problems import InputError


def draw_pair(seed=0, rows=600):
    """Right-or-wrong files. The large model is better where the small one doubts, and worse where it is sure."""
    rng = np.random.default_rng(seed)
    confidence = rng.uniform(0.3, 1, rows).round(3)
    small = pd.DataFrame(
        {
            "id": np.arange(rows),
            "correct": (rng.random(rows) < confidence).astype(int),
            "confidence": confidence,
            "part": rng.choice(["a", "b"], rows),
            "mass": rng.integers(1, 5, rows),
            "owner": rng.integers(0, rows // 4, rows),
            "stake": rng.integers(1, 20, rows),
        }
    )
    large = small.drop(columns="confidence").assign(correct=(rng.random(rows) < 0.74).astype(int))
    return small, large


def evaluate(small, large, **options):
    shuffled = large.sample(frac=1, random_state=0)
    return errdash.evaluate({"small": small, "large": shuffled}, **{"defer_to": "large"} | options)


def read(result, model="small"):
    return next(entry for entry in result.to_dict()["models"] if entry["name"] == model)


def run_cascade(small, large, threshold, weight=None):
    """Return the deferred rows and the accuracy."""
    deferred = right = total = 0
    answers = dict(zip(large["id"], large["correct"], strict=True))
    for row in small.to_dict("records"):
        mass, is_kept = row[weight] if weight else 1, row["confidence"] >= threshold
        deferred += 0 if is_kept else mass
        right += mass * (row["correct"] if is_kept else answers[row["id"]])
        total += mass
    return deferred, right / total


def list_thresholds(small):
    return [*sorted(set(small["confidence"])), 2]


def find_matching(small, large, weight=None):
    better = max(run_cascade(small, large, threshold, weight)[1] for threshold in (0, 2))
    return next(t for t in list_thresholds(small) if run_cascade(small, large, t, weight)[1] >= better)


@pytest.mark.parametrize("options", [{}, {"weight": "mass"}, {"group": "owner"}, {"where": "part = a"}])
def test_the_default_defers_the_fewest_rows_that_match_the_better_model(options):
    small, large = draw_pair(rows=240)
    cascade = read(evaluate(small, large, **options))["cascade"]
    kept, weight = small[small["part"] == "a"] if "where" in options else small, options.get("weight")
    deferred, accuracy = run_cascade(kept, large, find_matching(kept, large, weight), weight)
    assert deferred > 0
    assert cascade["to"] == "large"
    assert (cascade["deferred"], cascade["accuracy"]["value"]) == pytest.approx((deferred, accuracy))
    assert cascade["matches_from"] == pytest.approx(deferred / run_cascade(kept, large, 2, weight)[0])


def test_a_threshold_and_a_budget_hold_only_for_the_model_in_focus():
    small, large = draw_pair()
    result = evaluate(small, large, reject_threshold=0.6)  # the large model has no confidence to cut
    cascade = read(result)["cascade"]
    assert (cascade["deferred"], cascade["accuracy"]["value"]) == pytest.approx(run_cascade(small, large, 0.6))
    assert (read(result, "large")["cascade"], read(result, "large")["rejection"]) == (None, None)
    assert (result.rows()["decision"] == "defer").sum() == cascade["deferred"]
    assert 145 <= read(evaluate(small, large, review_budget=0.25))["cascade"]["deferred"] <= 150


@pytest.mark.parametrize("error_cost", [10, "stake"])
def test_costs_choose_with_the_second_models_real_errors(error_cost):
    small, large = draw_pair(rows=240)

    def total(threshold):
        is_kept = small["confidence"] >= threshold
        is_wrong = 1 - np.where(is_kept, small["correct"], large["correct"])
        return (is_wrong * small.get(error_cost, error_cost) + ~is_kept).sum()

    rejection = read(evaluate(small, large, error_cost=error_cost, review_cost=1))["rejection"]
    cheapest = min(list_thresholds(small), key=total)
    assert rejection["cost"] == pytest.approx(total(cheapest))
    assert rejection["reviewed"] == (small["confidence"] < cheapest).sum()


@pytest.mark.parametrize("way", ["choose_on", "choose_on_file"])
def test_other_rows_choose_the_threshold(way, tmp_path):
    small, large = draw_pair(rows=400)
    is_tuning = small["part"] == "a"
    if way == "choose_on":
        result = evaluate(small, large, choose_on="part = a")
    else:
        files = [tmp_path / "small-val.csv", tmp_path / "large-val.csv"]
        small[is_tuning].to_csv(files[0], index=False)
        large[is_tuning][::-1].to_csv(files[1], index=False)
        result = evaluate(small[~is_tuning], large[~is_tuning], choose_on_file=files)
    model, tuning = read(result), small[is_tuning]
    threshold = float(model["rejection"]["rule"].split()[-1])
    assert run_cascade(tuning, large, threshold) == run_cascade(tuning, large, find_matching(tuning, large))
    observed = model["cascade"]["deferred"], model["cascade"]["accuracy"]["value"]
    assert observed == pytest.approx(run_cascade(small[~is_tuning], large, threshold))
    assert [promise["metric"] for promise in model["confirmation"]["promises"]] == ["cascade_error", "deferred"]


def test_deferring_to_the_first_file_puts_the_other_in_focus():
    small, large = draw_pair()
    result = errdash.evaluate({"large": large, "small": small}, defer_to="large")
    assert read(result)["cascade"]["to"] == "large"
    assert read(result, "large")["cascade"] is None


def test_rows_that_the_other_model_lacks_are_refused_unless_the_filter_leaves_them_out():
    small, large = draw_pair()
    large = large[small["confidence"] < 0.9]
    with pytest.raises(InputError, match=r"“large”, which lacks \d+ rows, such as row \d+\. Run it on those too"):
        evaluate(small, large)
    result = evaluate(small, large, where="confidence < 0.9", reject_threshold=0.6, keep_going=True)
    expected = run_cascade(small[small["confidence"] < 0.9], large, 0.6)
    assert read(result)["cascade"]["accuracy"]["value"] == pytest.approx(expected[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"defer_to": "huge"}, "no model “huge” to defer to. Choose from large"),
        ({"model": "large"}, "cannot defer to itself"),
        ({"price": "small=1"}, "no price for “large”"),
        ({"defer_to": None, "price": "small=1,large=2"}, "Prices are for a cascade"),
    ],
)
def test_what_cannot_be_had_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(*draw_pair(), **options)


def test_other_rows_altogether_are_refused():
    small, large = draw_pair()
    with pytest.raises(InputError, match="cannot defer to “large”: the files share no id"):
        evaluate(small, large.assign(id=large["id"] + 5000))


def draw_scores(rows=400):
    rng = np.random.default_rng(1)
    truth = rng.integers(0, 2, rows)
    weak, strong = (1 / (1 + np.exp(-(2 * truth - 1) * skill - rng.normal(size=rows))) for skill in (0.7, 1.3))
    weak[:12] = np.nan
    return (pd.DataFrame({"id": range(rows), "y_true": truth, "y_prob": chances}) for chances in (weak, strong))


def test_a_band_and_missing_answers_are_deferred_and_checked_labels_judge_both_models():
    small, large = draw_scores()
    checked = pd.DataFrame({"id": range(40), "checked_label": 1 - small["y_true"][:40]})
    truth = [*checked["checked_label"], *small["y_true"][40:]]
    deferred = right = 0
    for label, first, second in zip(truth, small["y_prob"], large["y_prob"], strict=True):
        is_settled = first < 0.3 or first >= 0.7
        deferred += not is_settled
        right += label == (first >= 0.7 if is_settled else second >= 0.5)
    result = evaluate(small, large, band=(0.3, 0.7), checked=checked)
    cascade = read(result)["cascade"]
    assert (cascade["deferred"], cascade["accuracy"]["value"]) == pytest.approx((deferred, right / len(small)))
    assert read(result, "large")["decision"] is None


def test_the_sentences_tell_a_real_lead_over_both_models_from_a_picked_one():
    small, large = draw_pair(rows=3000)
    text = " ".join(evaluate(small, large, price="small=1,large=20", review_budget=0.5).to_text(full=True).split())
    assert "clearly beats both models from" in text
    assert "at 1 for “small” alone" in text
    small = small.assign(confidence=np.random.default_rng(1).permutation(small["confidence"]))
    large = large.assign(correct=np.random.default_rng(2).permutation(small["correct"]))
    assert "Its lead over both models could be chance" in " ".join(evaluate(small, large).to_text(full=True).split())
