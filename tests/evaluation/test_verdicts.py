"""A verdict lands on its own row in every file, and on no other."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.data.verdicts import Verdict, VerdictLog
from errdash.engines import table as engine_table
from errdash.evaluation.corrected_truth import write_corrected_truth
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.pairing import pair_rows
from errdash.options import Options
from errdash.render.export import to_csv
from errdash.study.row_keys import find_rows, make_verdict, row_keys
from tests.support.data import study_of

ROWS = 120
NUMBERS = np.arange(ROWS)
TEXTS = [f"This is the message that was sent as number {number} of the day" for number in NUMBERS]
IDENTITIES = {
    "id": {"id": [f"k{number * 7919:x}" for number in NUMBERS]},
    "counting id": {"id": NUMBERS},
    "text": {"message": TEXTS},
    "repeating id and text": {"id": NUMBERS // 3, "message": TEXTS},
    "side columns": {"amount": (NUMBERS * 1.37 + 20).round(2), "site": np.array(["a", "b"])[NUMBERS % 2]},
}


def predictions(seed=0, truth_seed=0, **columns):
    truth = np.random.default_rng(truth_seed).integers(0, 2, ROWS)
    score = 0.3 * truth + 0.7 * np.random.default_rng([seed, 1]).random(ROWS)
    return pd.DataFrame({"y_true": truth, "score": score.round(5), **columns})


def flip(frame, *positions):
    rows = study_of(frame).models[0]
    return VerdictLog(tuple(make_verdict(rows, at, rows.classes[1 - rows.truth[at]]) for at in positions))


def judge(source, log, **options):
    return Evaluation.of(replace(study_of(source, **options), verdicts=log), Options(**options))


def list_changed(model):
    return np.flatnonzero(model.test_rows.truth != model.given_rows.truth).tolist()


@pytest.mark.parametrize("identity", IDENTITIES)
def test_a_verdict_holds_for_another_model_that_is_shuffled(identity):
    log = flip(predictions(**IDENTITIES[identity]), 3, 50)
    later = predictions(1, **IDENTITIES[identity]).sample(frac=1, random_state=0)
    changed = list_changed(judge(later.reset_index(drop=True), log).focus)
    assert sorted(later.index[changed]) == [3, 50]


def test_a_row_number_holds_only_under_the_same_labels():
    site = {"site": np.array(["a", "b"])[NUMBERS % 2]}
    log = flip(predictions(**site), 3, 50)
    assert list_changed(judge(predictions(1, **site), log).focus) == [3, 50]
    assert list_changed(judge(predictions(**site)[::-1].reset_index(drop=True), log).focus) == []
    assert list_changed(judge(predictions(truth_seed=1, **site), log).focus) == []


@pytest.mark.parametrize("ids", [NUMBERS, [f"r{number:04}" for number in NUMBERS]])
def test_another_sample_that_is_numbered_alike_takes_no_verdict(ids):
    reported, other = predictions(id=ids), predictions(truth_seed=1, id=ids)
    log = flip(reported, *range(10))
    assert judge(other, log).focus.changed_labels == 0
    assert judge(reported, log, choose_on_file=other, best_f1=True).focus.tuning_rows.truth.tolist() == list(
        other.y_true
    )
    mended = reported.assign(y_true=reported.y_true.mask(NUMBERS > ROWS - 8, 0))
    assert list_changed(judge(mended, log).focus) == list(range(10))


def test_models_stay_paired_where_only_one_has_the_columns_of_the_key():
    first, second = predictions(**IDENTITIES["side columns"]), predictions(1)
    models = judge({"first": first, "second": second}, flip(first, 3, 50)).models
    assert [list_changed(model) for model in models] == [[3, 50]] * 2
    assert pair_rows(*(model.test_rows for model in models)).paired


def test_copies_of_a_text_are_checked_one_by_one():
    frame = predictions(message=[TEXTS[0]] * 6 + TEXTS[6:])
    rows = study_of(frame).models[0]
    assert find_rows(rows, row_keys(rows, NUMBERS)).tolist() == list(NUMBERS)
    assert list_changed(judge(frame, flip(frame, 4)).focus) == [4]


@pytest.mark.parametrize("column", ["seed", "attempt"])
def test_a_row_that_runs_repeat_is_corrected_in_each(column):
    frame = pd.concat([predictions(run, id=NUMBERS).assign(**{column: run}) for run in (1, 2)], ignore_index=True)
    model = judge(frame, flip(frame, 3), run=column).focus
    assert list_changed(model) == [3, ROWS + 3]
    checked = pd.DataFrame({"id": [3], "checked_label": [1 - frame.y_true[3]]})
    assert study_of(frame, run=column, checked=checked).verdicts == flip(frame, 3)


def test_part_of_a_file_has_the_keys_of_the_whole():
    frame = predictions(site=np.array(["a", "b"])[NUMBERS % 2])
    model = judge(frame, flip(frame, 2, 3), where=["site = b"]).focus
    assert list_changed(model) == [1]
    assert find_rows(model.test_rows, row_keys(model.file_rows, [2, 3])).tolist() == [-1, 1]


def test_a_filter_on_the_column_of_labels_sees_the_corrected_ones():
    frame = predictions(id=NUMBERS)
    model = judge(frame, flip(frame, *np.flatnonzero(frame.y_true == 0)[:4]), where=["y_true = 1"]).focus
    assert model.test_rows.truth.tolist() == [1] * (frame.y_true.sum() + 4)


def test_the_given_rows_are_weighted_to_a_prevalence_by_their_own_labels():
    frame = predictions(id=NUMBERS, site=np.array(["a", "b"])[NUMBERS % 2])
    options = {"prevalence": 0.1, "where": ["site = a"]}
    given = judge(frame, flip(frame, *range(9)), **options).focus.given_rows
    assert given.sampling.weights == pytest.approx(
        judge(frame, VerdictLog(), **options).focus.test_rows.sampling.weights
    )


def test_the_default_positive_label_does_not_move():
    frame = pd.DataFrame({"id": range(21), "y_true": ["cat"] * 10 + ["dog"] * 11, "y_pred": ["cat", "dog", "dog"] * 7})
    assert [judge(frame, log).focus.label for log in (VerdictLog(), flip(frame, 18, 19, 20))] == ["cat", "cat"]


def test_a_verdict_that_changes_no_label_keeps_every_result():
    frame = predictions(id=NUMBERS)
    study, log = study_of(frame), flip(frame, 3)
    kept = log.add([make_verdict(study.models[0], 4, str(frame.y_true[4])), make_verdict(study.models[0], 5, None)])
    logs = log, kept, flip(frame, 4)
    keys = [Evaluation.of(replace(study, verdicts=each), Options()).focus.test_rows.key for each in logs]
    assert keys[0] == keys[1] != keys[2]


def test_the_given_label_stands_while_people_disagree():
    def say(label, by, **more):
        return Verdict("id:1", label, by=by, **more)

    log = VerdictLog((say("cat", "Ann"), say("dog", "Ann"), say(None, "Cy")))
    assert list(log.labels.values()) == ["dog"]
    log = log.add([say("cat", "Bo")])
    assert not log.labels and [each.by for each in log.disagreements["id:1", ""]] == ["Ann", "Cy", "Bo"]
    assert list(log.add([say("dog", "Bo")]).labels.values()) == ["dog"]
    settled = log.add([say("eel", "Di", settles=True)])
    assert list(settled.labels.values()) == ["eel"] and not settled.disagreements
    assert settled.merge(VerdictLog((say("cat", "Bo"),))) == settled
    assert settled.undo("Di") == log


def test_a_grade_holds_for_its_own_model_however_that_is_named_or_sorted():
    first, second = (predictions(seed, id=NUMBERS).rename(columns={"y_true": "correct"}) for seed in (0, 1))
    source = {"renamed": first[::-1].reset_index(drop=True), "second": second}
    assert [list_changed(model) for model in judge(source, flip(first, 3)).models] == [[ROWS - 4], []]


def test_a_table_of_counts_refuses_with_a_remedy():
    counts = pd.DataFrame({"y_true": [0, 0, 1, 1], "y_pred": [0, 1, 0, 1], "count": [50, 5, 7, 40]})
    with pytest.raises(errdash.InputError, match="Load a sample of its rows"):
        errdash.evaluate(counts, checked=pd.DataFrame({"row": [1], "checked_label": [1]}))
    with pytest.raises(errdash.InputError, match="--as-given"):
        judge(counts, flip(predictions(), 3))


def test_an_engines_table_refuses_with_a_remedy(monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 100)
    table = duckdb.from_df(predictions(id=NUMBERS))
    with pytest.raises(errdash.InputError, match="Load a sample of its rows"):
        errdash.evaluate(table, checked=pd.DataFrame({"id": [1], "checked_label": [1]}))


def with_several_labels(frame):
    other = predictions(2, 2)
    names = {"y_true": "true_dog", "score": "prob_dog"}
    return frame.rename(columns=names).assign(prob_cat=other.score, true_cat=other.y_true)[
        ["id", "true_dog", "true_cat", "prob_cat", "prob_dog"]
    ]


FILES = {
    "ids": predictions(**IDENTITIES["id"]),
    "no ids": predictions(),
    "repeating ids": predictions(**IDENTITIES["repeating id and text"]),
    "rows without a label": predictions().assign(y_true=lambda frame: frame.y_true.mask(NUMBERS % 40 == 39)),
    "grades": predictions(id=NUMBERS).rename(columns={"y_true": "correct"}),
    "several labels": with_several_labels(predictions(id=NUMBERS)),
}


@pytest.mark.parametrize("name", FILES)
def test_the_corrected_truth_is_read_as_a_truth_file(name, tmp_path):
    frame, path = FILES[name], tmp_path / "truth.csv"
    evaluation = judge(frame, flip(frame, 3, 50, 51))
    path.write_bytes(to_csv(write_corrected_truth(evaluation)))
    corrected, again = evaluation.focus.file_rows, study_of(frame, truth_file=path).models[0]
    assert evaluation.focus.changed_labels == 3
    truths = [rows.truth if rows.labels is None else rows.labels.truth for rows in (corrected, again)]
    assert np.array_equal(*truths)
