"""The filter `contains`, the marks in a text and the search's tokens agree on what a word is."""

import numpy as np
import pandas as pd
import pytest

from errdash.data.conditions import Condition
from errdash.data.phrases import find_spans, fold_case, match_phrase, split_tokens
from errdash.problems import Unavailable


@pytest.mark.parametrize(
    ("text", "phrase", "marked"),
    [
        ("Not now, NOT ever; nothing, a knot", "not", ["Not", "NOT"]),
        ("not\n  good, not. good", "not good", ["not\n  good"]),
        ("I don\u2019t", "don't", ["don\u2019t"]),
        ("cafés, CAFÉ", "café", ["CAFÉ"]),
        ("cafe\u0301", "cafe", []),
        ("ΟΔΟΣ", "οδος", ["ΟΔΟΣ"]),
        ("İyi iyi", "iyi", ["İyi", "iyi"]),
        ("किताबें किताब", "किताब", ["किताब"]),
        ("我要退款了", "退款", ["退款"]),
        ("新しいiPhoneを返品", "iphone", ["iPhone"]),
        ("ขอคืนเงินด้วย", "คืนเงิน", ["คืนเงิน"]),
        ("C++ or abc++", "c++", ["C++"]),
        ("a.c abc", "a.c", ["a.c"]),
        ("❤️good😀", "good", ["good"]),
        ("anything", " ", []),
    ],
)
def test_whole_words_are_marked_and_matched(text, phrase, marked):
    assert [text[start:stop] for start, stop in find_spans(text, phrase)] == marked
    for dtype in ("string", "category", object):
        assert match_phrase(pd.Series([text, None], dtype=dtype), phrase).tolist() == [bool(marked), False]


def test_filter_marks_and_tokens_agree_on_random_texts():
    random = np.random.default_rng(0)
    alphabet = list("aAsSſßẞiIİıσςΣ1_-'\u2019[\\^  \n\xa0\x1c\0退款กื\u0301\ufe0f😀𝐚")
    texts = ["".join(random.choice(alphabet, random.integers(0, 12)).tolist()) for _ in range(400)]

    def list_phrases(text):
        tokens = split_tokens(text)
        runs = (tokens[start:stop] for stop in range(len(tokens) + 1) for start in range(stop))
        return {" ".join(fold_case("".join(run)).split()) for run in runs}

    phrases = [list_phrases(text) for text in texts]
    for phrase in sorted({phrase for some in phrases for phrase in some if len(phrase) <= 2})[::4]:
        expected = [phrase in some for some in phrases]
        assert match_phrase(pd.Series(texts), phrase).tolist() == expected, phrase
        assert [bool(find_spans(text, phrase)) for text in texts] == expected, phrase


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("text contains refund", ("text", "contains", "refund")),
        ("the text not contains check in time", ("the text", "not contains", "check in time")),
        ("text contains part is missing", ("text", "contains", "part is missing")),
        ('text contains "a = ""b"""', ("text", "contains", 'a = "b"')),
        ("box contains nuts = yes", ("box contains nuts", "=", "yes")),
        ("`box contains nuts` is missing", ("box contains nuts", "is missing", None)),
        ("length of text > 40", ("length of text", ">", "40")),
    ],
)
def test_conditions_are_read_and_written_back(typed, expected):
    condition = Condition.parse(typed)
    assert condition == Condition(*expected) == Condition.parse(condition.typed)


def test_a_missing_text_meets_neither_relation_and_has_no_length():
    table = pd.DataFrame({"text": ["a cat", "退款", None], "age": [1, 2, 3]})
    assert Condition.parse("text contains cat").holds(table).tolist() == [True, False, False]
    assert Condition.parse("text not contains cat").holds(table).tolist() == [False, True, False]
    assert Condition.parse("length of text <= 2").holds(table).tolist() == [False, True, False]
    for typed, reason in [
        ("age contains 1", "cannot be searched for words"),
        ('text contains ""', "write a word"),
        ("length of age > 1", "holds no text"),
        ("size of text > 1", "loaded pictures"),
    ]:
        with pytest.raises(Unavailable, match=reason):
            Condition.parse(typed).holds(table)
