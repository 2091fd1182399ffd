"""The viewer's rows: their order, their search, and what their cards say."""

import numpy as np
import pandas as pd
import pytest

from errdash.analyses.rows import cards, compute
from errdash.data.conditions import Condition
from errdash.evaluation.selection import find_compared_model
from errdash.render.cards import split_at_spans
from tests.support.contents import with_texts
from tests.support.data import binary, evaluation_of, multiclass, view_of, with_sides
from tests.support.kinds import graded, multi_label

CLASSES = ["ant", "bee", "cat", "dog"]


def list_rows(evaluation, *conditions, search="", most=None, sorting=None):
    is_kept = compute.match_and_search(evaluation, tuple(map(Condition.parse, conditions)), search)
    return compute.order_rows(evaluation.focus, is_kept, most, sorting).tolist()


def read_probabilities(frame):
    return frame.select_dtypes("floating").set_axis(CLASSES, axis=1)


def test_rows_are_selected_searched_and_ordered():
    frame = with_sides(2000)
    evaluation, wrong = evaluation_of(frame), (frame.p >= 0.5) != frame.y_true
    sureness = (frame.p - 0.5).abs().sort_values(ascending=False)
    mistakes, others = ([row for row in sureness.index if wrong[row] == side] for side in (True, False))
    assert list_rows(evaluation) == mistakes + others
    assert list_rows(evaluation, most=10) == mistakes[:10]
    assert list_rows(evaluation, most=len(mistakes) + 3) == mistakes + others[:3]
    assert set(list_rows(evaluation, "@outcome = wrong", search="KIOS")) == set(
        frame.index[wrong & (frame.device == "kiosk")]
    )
    oldest = list_rows(evaluation, most=20, sorting=compute.Sorting("age", is_descending=True))
    assert frame.age[oldest].tolist() == frame.age.nlargest(20).tolist()


def test_rows_in_a_band_are_neither_right_nor_wrong():
    frame = binary(400)
    evaluation = evaluation_of(frame, band=(0.3, 0.7))
    inside = frame.p[frame.p.between(0.3, 0.7, inclusive="left")].sort_values(ascending=False)
    index = np.array(list_rows(evaluation, "@decision = review"))
    assert index.tolist() == inside.index.tolist()
    table = compute.tabulate_rows(evaluation.focus, index)
    assert table.Predicted.isna().all() and table["P(1)"].tolist() == pytest.approx(inside.tolist())
    assert {answer.verdict for answer in cards.build_answers(evaluation.focus, index)} == {"To review"}


def test_the_grid_ends_with_the_scores():
    frame = multiclass(50).assign(site="A", age=range(50))
    names = list(compute.list_columns(view_of(frame)))
    assert names[:3] == ["Row", "Truth", "Predicted"] and names[-4:] == list(frame.select_dtypes("floating"))


def test_a_card_has_the_text_the_truth_and_the_three_likeliest_classes():
    frame = with_texts(multiclass(60))
    probabilities = read_probabilities(frame)
    for row, card in enumerate(cards.build_cards(view_of(frame), np.arange(60))):
        top, truth = probabilities.iloc[row].nlargest(3), frame.y_true[row]
        assert (card.number, card.truth, card.answer.prediction) == (row + 1, truth, top.index[0])
        assert card.answer.outcome == ("right" if truth == top.index[0] else "wrong")
        assert {bar.label: bar.probability for bar in card.answer.bars} == pytest.approx(top.to_dict())
        assert [bar.label for bar in card.answer.bars if bar.tone == "right"] == [truth] * (truth in top)
        assert card.passages[0].pieces == [frame.text[row]]


def test_right_or_wrong_rows_and_rows_with_several_labels():
    frame = graded(30)
    model = view_of(frame)
    shown = cards.build_cards(model, np.arange(30))
    assert {(card.truth, card.answer.prediction) for card in shown} == {(None, None)}
    assert [card.answer.outcome == "right" for card in shown] == frame.correct.astype(bool).tolist()

    model = view_of(multi_label(30))
    labels = model.all_labels.labels
    for row, card in enumerate(cards.build_cards(model, np.arange(30))):
        for text, matrix in ((card.truth, labels.truth), (card.answer.prediction, labels.predicted)):
            assert text == (", ".join(np.array(labels.names)[matrix[row] == 1]) or "no label")
        assert model.label in card.answer.verdict


def test_an_open_row_finds_itself_in_a_shuffled_file_and_not_in_another():
    first = multiclass(80).assign(id=[f"r{row}" for row in range(80)])
    second = multiclass(80, seed=1).assign(id=first.id, y_true=first.y_true)
    models = {"first": first, "second": second.sample(frac=1, random_state=0), "other": multiclass(70, seed=2)}
    evaluation = evaluation_of(models)
    for row in (0, 17, 79):
        opened = cards.open_row(evaluation, row)
        expected = [read_probabilities(frame).iloc[row].idxmax() for frame in (first, second)]
        assert [answer.prediction for answer, _ in opened.answers] == expected
        assert "“other”" in opened.unpaired
        assert {cell.column for cell in opened.columns} == set(first)


def test_marks_may_overlap_and_survive_the_cut_of_a_long_text():
    assert split_at_spans("abcdef", [(1, 3), (2, 4), (2, 3)]) == ["a", "bc", "", "d", "ef"]
    marker = cards.Marker((Condition("text", "contains", "refund"),), search="(now")
    assert marker.mark("text", "Refund, not refunded (NOW)").pieces[1::2] == ["Refund", "(NOW"]
    assert marker.mark("other", "Refund").pieces == ["Refund"]
    pieces = marker.mark("text", "word " * 1000 + "refund " + "word " * 1000, longest=300).pieces
    assert pieces[1::2] == ["refund"] and pieces[0][0] == pieces[-1][-1] == "…" and len("".join(pieces)) < 310


def test_typical_mistakes_are_of_the_commonest_confusions_and_no_copies():
    pairs = (
        [("ant", "bee")] * 30 + [("cat", "dog")] * 20 + [("bee", "ant")] * 10 + [("dog", "ant")] + [("dog", "dog")] * 40
    )
    frame = with_texts(pd.DataFrame(pairs, columns=["y_true", "y_pred"]))
    assert [pairs[row] for row in compute.choose_typical_mistakes(view_of(frame), 3)] == [
        pairs[0],
        pairs[30],
        pairs[50],
    ]
    frame.loc[:29, "text"] = [f"Ticket {row}: the very same complaint was sent once again today!" for row in range(30)]
    index = compute.choose_typical_mistakes(view_of(frame), 6)
    assert len(index) == 6 and (index < 30).sum() == 1


def test_fixed_rows_say_what_the_other_model_predicted():
    old = with_texts(multiclass(300)).assign(id=range(300))
    new = multiclass(300, seed=1).assign(y_true=old.y_true, id=old.id, text=old.text)[::-1]
    evaluation = evaluation_of({"old": old, "new": new}, model="new")
    other = find_compared_model(evaluation, (Condition.parse("@change = fixed"),))
    index = np.array(list_rows(evaluation, "@change = fixed"))
    table = compute.tabulate_rows(evaluation.focus, index, other=other)
    before = read_probabilities(old).idxmax(axis=1)[table.id].tolist()
    assert table["Predicted by old"].tolist() == before
    assert cards.build_cards(evaluation.focus, index, other=other)[0].answer.facts[0] == ("Predicted by old", before[0])
