"""Choosing on some rows in the dashboard."""

from errdash.options import Options
from errdash.study import loading
from errdash.ui.store import STORE
from tests.support.pages import opened, text_of
from tests.support.splits import part, split_rows


def stored(source, request):
    handle = STORE.put(loading.load(source, Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    return handle


def test_one_click_confirms_the_rule_and_a_refresh_keeps_it(request):
    handle = stored(split_rows(), request)
    app = opened("classification", handle, min_recall="0.8")
    assert "tuned on these rows" in text_of(app)
    app.button("use-split").click().run()
    again = opened("rejection", handle, review_budget="0.1", choose_on=app.session_state["choices"]["choose_on"])
    for text in (text_of(app), text_of(again)):
        assert "rows where split = validation; results are for" in text and "(95% interval" in text
        assert "as training data" not in text and "these rows for" not in text


def test_training_rows_are_out_until_one_click_includes_them(request):
    app = opened("overview", stored(split_rows(), request))
    assert "training rows, since those flatter" in text_of(app)
    app.session_state["filter"] = True
    app.run().button("keep-training").click().run()
    assert "these 3,000 of 3,000 rows" in text_of(app) and "as training data" in text_of(app)


def test_a_weight_is_in_force_until_it_is_turned_off(request):
    app = opened("overview", stored(split_rows().rename(columns={"stands_for": "sample_weight"}), request))
    assert "weighted by “sample_weight”" in text_of(app)
    app.session_state["sampling"] = True
    app.run().selectbox("weight").select("")
    app.session_state["sampling"] = True
    assert "weighted by" not in text_of(app.run()) and app.session_state["choices"]["weight"] == "none"


def test_a_loaded_file_chooses_and_is_no_model(tmp_path, request):
    paths = [tmp_path / "validation.csv", tmp_path / "test.csv"]
    for path in paths:
        part(split_rows(), path.stem).to_csv(path, index=False)
    handle = stored(paths, request)
    app = opened("overview", handle)
    app.session_state["splits"] = True
    app.run().multiselect[0].select(str(paths[0]))
    app.session_state["splits"] = True
    next(button for button in app.button if button.label == "Use to choose on").click().run()
    app = opened("overview", handle, choose_on_file=app.session_state["choices"]["choose_on_file"])
    assert "model" not in [box.key for box in app.selectbox] and "rows of “validation.csv”" in text_of(app)
    assert "not among the files" in text_of(opened("overview", handle, choose_on_file='["gone.csv"]'))
