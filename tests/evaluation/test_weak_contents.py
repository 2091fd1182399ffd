"""Weak spots in words, in a text's length, and in a picture's size and brightness."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

import errdash
from errdash.analyses.failures import slices, word_search
from errdash.analyses.failures.compute import break_down_spot
from errdash.analyses.failures.present import describe_weak_spots, left_out_table
from errdash.data import derived_columns
from errdash.data.conditions import Condition, filter_rows
from errdash.data.media import Media
from errdash.engines import table as engine_table
from errdash.problems import Unavailable
from errdash.schema import side_columns
from tests.support.data import model_dict, view_of
from tests.support.engines import IN_PROCESS
from tests.support.media import png

ROWS = 1200
LATIN = [f"{a}{b}{c}" for a in "bdklm" for b in "aeiou" for c in ("n", "rt", "st", "x")]
CHINESE = [chr(0x4E00 + 7 * at) + chr(0x6000 + 3 * (at % 30)) for at in range(100)]
THAI = [f"{a}{b}{c}" for a in "กคงนม" for b in "าืิีุ" for c in "นงดก"]


def write_texts(random, words=LATIN, space=" ", rows=ROWS):
    return pd.Series([space.join(random.choice(words, random.integers(6, 16))) for _ in range(rows)])


def with_labels(random, chances, **columns):
    truth = random.integers(2, size=len(chances))
    return pd.DataFrame({"y_true": truth, "y_pred": truth ^ (random.random(len(chances)) < chances), **columns})


def plant(phrase, words=LATIN, space=" ", seed=0):
    """An eighth of the texts hold the phrase, and 60% of those are wrong. Others hold its words apart."""
    random = np.random.default_rng(seed)
    is_hard, (first, *rest) = random.random(ROWS) < 1 / 8, phrase.split()
    start, end = (write_texts(random, [*words, *(rest and [first] * 4)], space) for _ in range(2))
    middle = np.where(is_hard, phrase, f"{rest[0]} ," if rest else "")
    return with_labels(random, np.where(is_hard, 0.6, 0.1), text=start + space + middle + space + end)


def list_spots(frame, **options):
    return model_dict(frame, **options)["weak_spots"]["slices"]


@pytest.mark.parametrize(
    ("phrase", "words", "space"),
    [
        ("refund", LATIN, " "),
        ("not good", LATIN, " "),
        ("退款", CHINESE, ""),
        ("キャンセル", CHINESE, ""),
        ("คืนเงิน", THAI, ""),
    ],
)
def test_a_planted_phrase_is_found_once_and_is_a_filter(phrase, words, space):
    frame = plant(phrase, words, space)
    (spot,) = list_spots(frame, text="text")
    part = frame[frame.text.str.contains(phrase)]
    assert (spot["where"], spot["columns"], spot["rows"]) == (f'text contains "{phrase}"', ["text"], len(part))
    assert spot["error_rate"]["value"] == approx((part.y_true != part.y_pred).mean())
    assert model_dict(frame, where=spot["where"])["rows"] == len(part)


def test_questions_that_are_graded_right_or_wrong_are_searched():
    frame = plant("integral")
    graded = pd.DataFrame({"question": frame.text + "? Answer:", "correct": frame.y_true == frame.y_pred})
    assert [spot["where"] for spot in list_spots(graded)] == ['question contains "integral"']


def test_the_order_of_the_rows_changes_nothing():
    frame = plant("refund")
    by_outcome = frame.iloc[np.argsort(frame.y_true != frame.y_pred)].reset_index(drop=True)
    assert list_spots(frame) == list_spots(by_outcome) != []


def test_words_that_go_together_and_a_column_that_says_the_same_make_one_spot():
    frame = plant("refund")
    frame["text"] = frame.text.str.replace("refund", "Refund of my money")
    assert len(list_spots(frame.assign(topic=np.where(frame.text.str.contains("money"), "cash", "other")))) == 1


def test_long_texts_are_a_spot_and_not_their_words():
    random = np.random.default_rng(0)
    is_long = random.random(ROWS) < 0.25
    texts = write_texts(random) + np.where(is_long, " " + write_texts(random) + " " + write_texts(random) * 2, "")
    frame = with_labels(random, np.where(is_long, 0.5, 0.1), text=texts)
    (spot,) = list_spots(frame)
    limit = float(re.fullmatch(r"length of text > (\d+)", spot["where"])[1])
    assert (spot["columns"], spot["rows"]) == (["text"], (texts.str.len() > limit).sum())
    assert model_dict(frame, where=spot["where"])["rows"] == spot["rows"]


def test_rates_are_weighted():
    frame = plant("refund").assign(w=np.arange(ROWS) % 3 + 1.0)
    (spot,) = list_spots(frame, weight="w")
    part = frame[frame.text.str.contains("refund")]
    assert spot["error_rate"]["value"] == approx(np.average(part.y_true != part.y_pred, weights=part.w))


def test_one_authors_word_is_no_spot():
    frame = plant("regards")
    author = np.where(frame.text.str.contains("regards"), np.arange(ROWS) % 3, 3 + np.arange(ROWS) % 60)
    assert list_spots(frame.assign(author=author), group="author") == []


def test_copies_of_texts_confirm_nothing():
    random = np.random.default_rng(0)
    frame = with_labels(random, np.full(150, 0.3), text=write_texts(random, rows=150))
    assert list_spots(pd.concat([frame] * 20, ignore_index=True), text="text") == []


def test_a_sample_is_searched_and_all_rows_are_counted(monkeypatch):
    monkeypatch.setattr(word_search, "SEARCH_TOKENS", 7000)
    frame = plant("refund")
    assert word_search.read_tokens(frame.text, np.arange(ROWS)).text_count < ROWS / 3
    assert [spot["rows"] for spot in list_spots(frame)] == [frame.text.str.contains("refund").sum()]


@pytest.mark.parametrize("texts", [[None, "a"], ["", " "], ["😀", "?"], ["x" * 30_000, "y"]])
def test_texts_without_words_give_no_spot(texts):
    random = np.random.default_rng(0)
    column = pd.Series(texts * 100) + [" " * at for at in range(200)]
    rows = view_of(with_labels(random, np.full(200, 0.3))).test_rows
    assert slices.find_weak_spots(replace(rows, table=rows.table.assign(text=column), texts=("text",))) == []


def test_any_event_can_be_sought():
    frame = plant("refund")
    event = frame.text.str.contains(r"\bmost\b").to_numpy()
    spots = slices.find_slices(view_of(frame).test_rows, event, np.ones(ROWS, bool))
    assert [spot.where for spot in spots] == [(Condition("text", "contains", "most"),)]


def test_a_text_is_broken_down_by_its_phrase_or_its_length():
    frame = plant("refund")
    rows, holding = view_of(frame).test_rows, frame.text.str.contains("refund").sum()
    assert (side_columns.list_usable(rows), side_columns.list_searched(rows)) == ([], ["text"])
    groups = break_down_spot(rows, slices.find_weak_spots(rows)[0], slices.ERRORS)["text"]
    assert [group.rows for group in groups] == [holding, ROWS - holding]
    shortest = model_dict(frame, by="text")["subgroups"][0]
    assert shortest["rows"] == (frame.text.str.len() <= float(shortest["value"].removeprefix("length ≤ "))).sum()


@pytest.mark.parametrize("engine", IN_PROCESS)
def test_a_filter_on_words_counts_all_of_an_engines_rows(engine, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 400)
    frame = plant("refund")
    result = errdash.evaluate(IN_PROCESS[engine](pa.table(frame)), where="text contains REFUND")
    assert result.to_dict()["models"][0]["rows"] == frame.text.str.contains("refund").sum()


def photograph(hard):
    """Return labels, and each picture's grey and shorter side. The dark ones or the small ones are hard."""
    random = np.random.default_rng(0)
    greys, sides = random.integers(256, size=ROWS), random.integers(4, 40, ROWS)
    is_hard = greys < 64 if hard == "brightness" else sides < 12
    return with_labels(random, np.where(is_hard, 0.6, 0.1)), greys, sides


@pytest.mark.parametrize("measure", ["brightness", "size"])
def test_dark_or_small_pictures_are_a_spot_in_any_order(measure):
    frame, greys, sides = photograph(measure)
    frame["image"] = [png(int(grey), (side + 5, side)) for grey, side in zip(greys, sides, strict=True)]
    frame.loc[0, "image"] = frame.image[0][:-30]  # cut off, so it has no measures
    (spot,) = list_spots(frame)
    limit = float(re.fullmatch(rf"{measure} of image ≤ ([\d.]+)", spot["where"])[1])
    values = (greys / 2.55).round(2) if measure == "brightness" else sides
    assert (spot["columns"], spot["rows"]) == (["image"], (values[1:] <= limit).sum())
    assert model_dict(frame, where=spot["where"])["rows"] == spot["rows"]
    assert list_spots(frame[::-1].reset_index(drop=True)) == [spot]


def test_only_a_sample_of_many_pictures_is_read_and_only_once(monkeypatch):
    monkeypatch.setattr(slices, "SEARCH_PIXELS", 4_000_000)
    frame, greys, _ = photograph("brightness")
    reads = []

    def read(path):
        reads.append(int(path))
        return png(int(greys[int(path)]))

    rows = view_of(frame).test_rows
    table = rows.table.assign(image=[str(at) for at in range(ROWS)])
    rows = replace(rows, table=table, media={"image": Media("picture", read)})
    (spot,) = slices.find_weak_spots(rows)
    assert slices.find_weak_spots(replace(rows)) == [spot] and break_down_spot(rows, spot, slices.ERRORS) == {}
    assert len(reads) == spot.sample_rows < ROWS / 2
    assert spot.rows == ((greys[reads] / 2.55).round(2) <= spot.where[0].value).sum()
    monkeypatch.setattr(derived_columns, "MOST_PICTURES", 1000)
    with pytest.raises(Unavailable, match="1,200 pictures, and the limit is 1,000"):
        filter_rows(rows, spot.where)
    narrowed = filter_rows(rows, (*spot.where, Condition("y_true", "=", "1")))
    assert len(narrowed) == (((greys / 2.55).round(2) <= spot.where[0].value) & (frame.y_true == 1)).sum()


def test_failures_names_the_word_and_asks_for_no_columns():
    model = view_of(plant("refund"))
    assert 'weak where text contains "refund"' in describe_weak_spots(model)
    assert "text" not in str(left_out_table(model).columns[0].values)
