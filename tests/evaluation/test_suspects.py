"""Which labels look wrong, on simulated models whose wrong labels were planted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import errdash
from errdash.analyses.analysis import blocks_of
from errdash.analyses.labels.present import ANALYSIS
from errdash.analyses.labels.suspects import tabulate_suspects
from errdash.data.conditions import Condition
from errdash.data.verdicts import VerdictLog
from errdash.evaluation import copies
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.selection import describe_selection, match_selection
from errdash.evaluation.suspects import find_suspects
from errdash.options import Options
from errdash.render.blocks import Aside, Charts, Lead, Notice, Table, Tiles, flatten_blocks
from errdash.report import text
from errdash.report.data import as_dict
from errdash.study.row_keys import make_verdict
from tests.support import contents, kinds
from tests.support.data import evaluation_of, model_dict, multiclass, rare


def simulate(classes=5, skill=3.0, rate=0.05, rows=4000, model=0):
    """Return calibrated logits, the true classes, and labels of which a share was changed."""
    generator = np.random.default_rng(0)
    truth = generator.integers(0, classes, rows)
    steps = (generator.random(rows) < rate) * generator.integers(1, classes, rows)
    noise = np.random.default_rng(model + 1).normal(size=(rows, classes))
    return skill * (noise + skill * np.eye(classes)[truth]), truth, (truth + steps) % classes


def as_table(logits, labels, form="p"):
    scores = softmax(logits, axis=1) if form == "p" else logits
    columns = {f"{form}_{code}": values for code, values in enumerate(scores.T)}
    return pd.DataFrame({"id": [f"r{row}" for row in range(len(labels))], "y_true": labels, **columns})


def find_blocks(evaluation, kind):
    return [block for block in flatten_blocks(blocks_of(ANALYSIS, evaluation)) if isinstance(block, kind)]


def read_lead(evaluation):
    (lead,) = find_blocks(evaluation, Lead)
    return " ".join([lead.first, *lead.rest])


def give_verdicts(evaluation, labels):
    rows = evaluation.focus.test_rows
    log = VerdictLog(tuple(make_verdict(rows, position, label) for position, label in labels.items()))
    return Evaluation.of(replace(evaluation.study, verdicts=log), evaluation.options)


@pytest.mark.parametrize("form", ["p", "logit"])
def test_the_least_probable_labels_come_first(form):
    logits, _, labels = simulate()
    probabilities = softmax(logits, axis=1)
    suspects = find_suspects(evaluation_of(as_table(logits, labels, form)))
    contradicted = [row for row, label in enumerate(labels) if logits[row].argmax() != label]
    assert suspects.positions.tolist() == sorted(contradicted, key=lambda row: probabilities[row, labels[row]])
    assert suspects.suggested.tolist() == logits[suspects.positions].argmax(axis=1).tolist()


@pytest.mark.parametrize(("classes", "sharpness", "rate"), [(2, 1, 0.1), (5, 0.4, 0.05), (5, 2, 0.02), (300, 1, 0.2)])
def test_the_stop_is_near_the_number_planted_however_the_model_is_calibrated(classes, sharpness, rate):
    logits, truth, labels = simulate(classes, skill=2.5 + np.log10(classes), rate=rate)
    evaluation = evaluation_of(as_table(sharpness * logits, labels, "logit"))
    suspects, is_wrong = find_suspects(evaluation), truth != labels
    assert suspects.stop == pytest.approx(is_wrong.sum(), rel=0.2)
    assert is_wrong[suspects.positions[: suspects.stop]].mean() > 0.8
    assert read_lead(evaluation).startswith(f"About {suspects.stop:,} of 4,000 labels")


@pytest.mark.parametrize(("classes", "skill"), [(2, 0.05), (2, 0.7), (10, 0.05), (10, 1.3)])
def test_a_weak_model_is_not_told_that_clean_labels_are_wrong(classes, skill):
    logits, _, labels = simulate(classes, skill, rate=0)
    evaluation = evaluation_of(as_table(logits, labels, "logit"))
    suspects = find_suspects(evaluation)
    assert len(suspects) > 1000
    assert suspects.stop <= 100
    assert "look wrong" not in read_lead(evaluation)


@pytest.mark.parametrize(("classes", "rate"), [(2, 0.002), (2, 0.1), (5, 0.002), (5, 0.1)])
def test_a_faultless_model_offers_most_labels_that_it_contradicts(classes, rate):
    logits, truth, labels = simulate(classes, skill=9, rate=rate)
    suspects = find_suspects(evaluation_of(as_table(logits / 6, labels, "logit")))
    assert suspects.stop == pytest.approx((truth != labels).sum(), rel=0.2)


def test_missed_positives_of_a_rare_class_are_found():
    frame = rare(share=0.02, gap=4.5)
    missed = frame.index[frame.y_true == 1][::4]
    frame.loc[missed, "y_true"] = 0
    found = tabulate_suspects(evaluation_of(frame))
    hits = len(set(found.row - 1) & set(missed))
    assert hits > 0.8 * len(found)
    assert hits > 0.6 * len(missed)


def test_a_top_confidence_is_enough():
    logits, truth, labels = simulate()
    confidence = softmax(logits, axis=1).max(axis=1).round(3)
    frame = pd.DataFrame({"y_true": labels, "y_pred": logits.argmax(axis=1), "confidence": confidence})
    suspects = find_suspects(evaluation_of(frame))
    assert (np.diff(confidence[suspects.positions]) <= 0).all()
    assert suspects.stop == pytest.approx((truth != labels).sum(), rel=0.2)
    assert model_dict(frame)["label_check"]["suspects"] == suspects.stop


def test_labels_and_raw_scores_get_no_estimate_and_say_what_they_need():
    logits, _, labels = simulate(2)
    risk = 40 + 3 * (logits[:, 1] - logits[:, 0])
    for column in ({"y_pred": logits.argmax(axis=1)}, {"risk": np.exp(risk / 20)}):
        frame = pd.DataFrame({"y_true": labels, **column})
        evaluation = evaluation_of(frame, {"score": "risk"} if "risk" in column else None)
        assert "add its probabilities" in read_lead(evaluation)
        assert as_dict(evaluation)["models"][0]["label_check"]["suspects"] is None
    suspects = find_suspects(evaluation)
    is_flagged = risk > np.sort(risk)[(labels == 0).sum() - 1]
    assert set(suspects.positions) == set(np.flatnonzero(is_flagged != labels))


def test_answers_graded_wrong_come_surest_first():
    frame = kinds.graded()
    evaluation = evaluation_of(frame, kinds.GRADED)
    found = tabulate_suspects(evaluation)
    assert (
        found.id.tolist()
        == frame[frame.correct == 0].sort_values("confidence", ascending=False, kind="stable").id.tolist()
    )
    assert set(found.suggested_label) == {"right"}
    assert "graded wrong" in read_lead(evaluation)


def test_a_multi_label_file_is_checked_one_label_at_a_time():
    frame = kinds.multi_label()
    evaluation = evaluation_of(frame, kinds.MULTI_LABEL, positive="fox")
    assert set(find_suspects(evaluation).positions) == set(frame.index[(frame.prob_fox >= 0.5) != frame.true_fox])
    assert "“fox” alone" in read_lead(evaluation)


def test_weights_and_rows_without_an_answer_change_nothing():
    logits, _, labels = simulate()
    frame = as_table(logits, labels)
    expected = tabulate_suspects(evaluation_of(frame))
    unanswered = pd.DataFrame({"id": ["a", "b"], "y_true": [0, 1]})
    weighted = pd.concat([frame, unanswered], ignore_index=True).assign(weight=lambda rows: 1.5 + rows.index % 3)
    evaluation = evaluation_of(weighted, weight="weight")
    pd.testing.assert_frame_equal(tabulate_suspects(evaluation), expected)
    assert "whatever its weight" in read_lead(evaluation)


def test_a_label_that_runs_repeat_counts_once():
    runs = [as_table(*simulate(model=seed)[::2]).assign(seed=seed) for seed in range(3)]
    stacked, alone = evaluation_of(pd.concat(runs, ignore_index=True), run="seed"), evaluation_of(runs[0])
    pd.testing.assert_frame_equal(tabulate_suspects(stacked), tabulate_suspects(alone))
    assert "of 4,000 labels" in read_lead(stacked)


def test_counts_say_that_they_need_single_rows():
    frame = multiclass().assign(n=3)
    (notice,) = find_blocks(evaluation_of(frame, {"count": "n"}), Notice)
    assert "row by row" in notice.text
    assert model_dict(frame, count="n")["label_check"] is None


def test_what_all_models_contradict_comes_first():
    (first, _, labels), (second, _, _) = simulate(skill=2), simulate(skill=2, model=1)
    shuffled = as_table(second, labels).sample(frac=1, random_state=0)
    suspects = find_suspects(evaluation_of({"first": as_table(first, labels), "second": shuffled}))
    by_both = np.flatnonzero((first.argmax(axis=1) != labels) & (second.argmax(axis=1) != labels))
    probability = (softmax(first, axis=1) + softmax(second, axis=1))[by_both, labels[by_both]]
    assert suspects.positions[: suspects.unanimous].tolist() == by_both[np.argsort(probability)].tolist()
    assert len(suspects) > suspects.unanimous


def test_verdicts_do_not_reshuffle_and_show_both_figures():
    logits, truth, labels = simulate()
    before = evaluation_of(as_table(logits, labels))
    suspects = find_suspects(before)
    checked = suspects.positions[:60]
    after = give_verdicts(before, {row: str(truth[row]) for row in checked} | {int(suspects.positions[60]): None})
    assert find_suspects(after).positions.tolist() == suspects.positions.tolist()
    pd.testing.assert_frame_equal(tabulate_suspects(after), tabulate_suspects(before))

    corrected = labels.copy()
    corrected[checked] = truth[checked]
    accuracies = [np.mean(logits.argmax(axis=1) == column) for column in (labels, corrected)]
    model = as_dict(after)["models"][0]
    check = model["label_check"]
    assert (check["checked"], check["changed"], check["suspects"]) == (61, (corrected != labels).sum(), suspects.stop)
    assert [check["as_given"]["accuracy"]["value"], model["accuracy"]["value"]] == pytest.approx(accuracies)
    (table,) = find_blocks(after, Table)
    assert table.frame().loc[0, ["As given", "As corrected"]].tolist() == pytest.approx(accuracies)
    assert "Neither column is the truth" in table.caption
    assert "As corrected" in text.write_summary(after)


def test_the_section_appears_only_when_asked_for():
    frame = as_table(*simulate(rows=1000)[::2])
    for sections, is_shown in ((None, False), (["labels"], True)):
        result = errdash.evaluate(frame, sections=sections)
        assert ("look wrong" in result.to_html()) is is_shown
        assert ("look wrong" in text.write_summary(evaluation_of(frame, sections=sections))) is is_shown


def test_a_bar_leads_to_its_suspects_and_they_stay_suspects_as_the_filter():
    evaluation = evaluation_of(as_table(*simulate()[::2]))
    table = tabulate_suspects(evaluation)
    ((chart,),) = (block.charts for block in find_blocks(evaluation, Charts))
    target = chart.targets[0]
    given, suggested = (condition.texts[0] for condition in target.selection)
    expected = table[(table.label == given) & (table.suggested_label == suggested)].reset_index(drop=True)
    assert len(expected) == chart.figure["data"][0]["x"][0] == table.groupby(["label", "suggested_label"]).size().max()
    assert np.flatnonzero(match_selection(evaluation, target.selection)).tolist() == sorted(expected.row - 1)
    assert describe_selection(evaluation, target.selection) == f"Suspect label is {given}, suggestion is {suggested}"
    narrowed = Evaluation.of(evaluation.study, Options(where=list(target.conditions)))
    pd.testing.assert_frame_equal(tabulate_suspects(narrowed), expected)


def copy_rows(frame, column):
    """Rows 0 and 1 become copies with different labels, and 2 and 3 copies with one. 4 and 5 lose their content."""
    frame.loc[:5, "y_true"] = ["ant", "bee", "cat", "cat", "ant", "dog"]
    frame.loc[:5, column] = [frame[column][0]] * 2 + [frame[column][2]] * 2 + [None] * 2
    return frame


@pytest.mark.parametrize("column", ["text", "image"])
def test_copies_with_different_labels_are_found(column):
    frame = contents.with_texts(multiclass(200)) if column == "text" else contents.with_pictures()
    evaluation = evaluation_of(copy_rows(frame, column))
    ((tile,),) = (block.items for block in find_blocks(evaluation, Tiles))
    assert tile.value == "2"
    assert np.flatnonzero(match_selection(evaluation, tile.target.selection)).tolist() == [0, 1]
    assert match_selection(evaluation, (Condition.parse("@copies = 1"),)).sum() == 2


def test_one_text_with_two_pictures_is_no_copy():
    frame = copy_rows(contents.with_texts(contents.with_pictures()), "text")
    assert not find_blocks(evaluation_of(frame), Tiles)


def test_a_search_for_copies_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(copies, "MOST_FILES", 50)
    (aside,) = find_blocks(evaluation_of(contents.with_pictures()), Aside)
    assert "first 50 rows" in aside.text
