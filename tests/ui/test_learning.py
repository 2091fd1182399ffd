"""The form that learns a variant."""

import json

from benchmarks.learned import draw_columns, draw_texts, draw_vectors
from tests.support.pages import opened, text_of

WORDS_ARE_SAVED = "learned from a text holds its words"


def test_the_form_offers_the_text_and_the_embedding_of_a_model_without_scores(stored):
    frame = draw_texts(400, 0, 4).assign(embedding=draw_vectors(400, 0, 0).embedding)
    app = opened("error_detection", stored(frame.assign(y_pred=(frame.p >= 0.5).astype(int)).drop(columns="p")))
    assert app.multiselect[0].value == ["text", "embedding"] and WORDS_ARE_SAVED in text_of(app)
    next(button for button in app.button if button.label == "Learn").click().run()
    assert not app.exception and json.loads(app.session_state["choices"]["learn"]) == ["learned=text,embedding"]


def test_without_a_text_it_says_nothing_of_words(stored):
    app = opened("error_detection", stored(draw_columns(300, 0, 0)))
    assert "plan" in app.multiselect[0].value and WORDS_ARE_SAVED not in text_of(app)
