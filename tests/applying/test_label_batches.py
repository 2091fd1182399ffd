"""Later labels that arrive in several files."""

import json

import pytest
from sklearn.metrics import accuracy_score

import errdash
from errdash.cli import main
from tests.support.data import binary

NEW = binary(600, seed=1).assign(id=[f"n{row}" for row in range(600)])
ROWS, LABELS = NEW[["id", "p"]], NEW[["id", "y_true"]]


@pytest.fixture(scope="module")
def rule():
    return errdash.evaluate(binary(600).assign(id=range(600)), threshold=0.5).rule()


def check_first_rows(found, rows):
    labelled, observed = NEW[:rows], found["observed"]
    assert observed["rows"] == rows
    assert observed["accuracy"]["value"] == pytest.approx(accuracy_score(labelled.y_true, labelled.p >= 0.5))


def test_batches_add_up_and_a_repeated_label_counts_once(rule):
    check_first_rows(rule.apply(ROWS, truth_file=[LABELS[200:500], LABELS[:300][::-1], LABELS[:50]]).to_dict(), 500)


def test_the_flag_can_be_repeated(rule, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rule.save("rule.json")
    for name, table in {"new.csv": ROWS, "a.csv": LABELS[:300], "b.csv": LABELS[300:500]}.items():
        table.to_csv(name, index=False)
    assert main(["apply", "rule.json", "new.csv", "--truth-file", "a.csv", "--truth-file", "b.csv", "--json"]) == 0
    check_first_rows(json.loads(capsys.readouterr().out), 500)


def test_a_batch_adds_to_the_files_own_labels_and_replaces_those_that_differ(rule):
    own = NEW.y_true.mask(NEW.index < 5, 1 - NEW.y_true).where(NEW.index < 400)
    found = rule.apply(ROWS.assign(y_true=own), truth_file=[LABELS[:100], LABELS[400:500]]).to_dict()
    check_first_rows(found, 500)
    assert any("replace the file's own in 5 rows" in note for note in found["notes"])


def test_each_file_of_predictions_may_have_its_own_batch(rule):
    check_first_rows(rule.apply([ROWS[:300], ROWS[300:]], truth_file=[LABELS[300:500], LABELS[:300]]).to_dict(), 500)
    with pytest.raises(errdash.InputError, match="None of the ids"):
        rule.apply([ROWS[:100], ROWS[100:200]], truth_file=[LABELS[:200], LABELS[300:]])


def test_conflicting_batches_are_named_with_their_rows(rule):
    flipped = LABELS[10:12].assign(y_true=1 - LABELS.y_true)
    with pytest.raises(errdash.InputError, match=r"labels 2 and labels 3 give different labels to 2 rows .*11"):
        rule.apply(ROWS, truth_file=[LABELS[300:], LABELS[:300], flipped])
