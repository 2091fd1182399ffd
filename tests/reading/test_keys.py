"""Values that match one to one make a key, for a truth file and for pairing two models."""

from dataclasses import replace
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.evaluation.pairing import pair_rows
from errdash.schema.assignment import Roles
from errdash.tables.load import load_text
from tests.support.data import binary, view_of

TABLE = binary(60)
ROWS = np.arange(60)
SHUFFLE = np.random.default_rng(0).permutation(60)
UUIDS = [str(UUID(bytes=np.random.default_rng(row).bytes(16))) for row in ROWS]
WORDS = [f"P{row}" for row in ROWS]
KEYS = [
    ({"idx": ROWS}, {"idx": ROWS}),
    ({"index": ROWS + 1}, {"index": ROWS + 1}),
    ({"patient": WORDS}, {"patient": WORDS}),
    ({"patient": WORDS}, {"subject": WORDS}),
    ({"case": ROWS * 7 + 100}, {"ticket": ROWS * 7 + 100}),
    ({"request": UUIDS}, {"trace": [text.upper() for text in UUIDS]}),
    ({"hash": [2**63 + row for row in range(60)]}, {"digest": [2**63 + row for row in range(60)]}),
]


def upload_csv(frame):
    return load_text(frame.to_csv(index=False))


@pytest.mark.parametrize(("ours", "theirs"), KEYS)
def test_a_shuffled_truth_file(ours, theirs):
    run, truths = upload_csv(TABLE[["p"]].assign(**ours)), upload_csv(TABLE[["y_true"]].assign(**theirs).iloc[SHUFFLE])
    reading = interpret(run, truth_file=truths)
    again = interpret(run, replace(reading.roles, exact=True), truth_file=truths)
    assert reading.models[0].truth.tolist() == again.models[0].truth.tolist() == TABLE["y_true"].tolist()


@pytest.mark.parametrize(("ours", "theirs"), KEYS)
def test_a_shuffled_second_model(ours, theirs):
    first, second = TABLE.assign(**ours), TABLE.assign(**theirs).iloc[SHUFFLE].reset_index(drop=True)
    pairs = pair_rows(view_of(first).decisions.decided_rows, view_of(second).decisions.decided_rows)
    assert pairs.paired and np.array_equal(SHUFFLE[pairs.second_rows], ROWS)


def test_several_rows_for_each_key():
    run = upload_csv(pd.DataFrame({"patient": WORDS * 2, "p": [*TABLE["p"], *TABLE["p"] ** 2]}))
    truths = upload_csv(TABLE[["y_true"]].assign(patient=WORDS).iloc[SHUFFLE])
    assert interpret(run, truth_file=truths).models[0].truth.tolist() == [*TABLE["y_true"]] * 2


def test_numbers_that_merely_lie_among_others_are_no_key():
    run, truths = upload_csv(TABLE[["p"]].assign(age=SHUFFLE + 20)), upload_csv(TABLE[["y_true"]].assign(row=ROWS))
    assert interpret(run, truth_file=truths).models[0].truth.tolist() == TABLE["y_true"].tolist()


def test_a_nameless_index_in_another_order_is_a_key_unless_ignored():
    run, truths = load_text(TABLE[["p"]].to_csv()), load_text(TABLE[["y_true"]].iloc[SHUFFLE].to_csv())
    assert interpret(run, truth_file=truths).models[0].truth.tolist() == TABLE["y_true"].tolist()
    (model,) = interpret(run, Roles(ignored=(run.columns()[0],)), truth_file=truths).models
    assert model.truth.tolist() == TABLE["y_true"].iloc[SHUFFLE].tolist()
