import io

import pytest

from errdash.evaluation import postponing
from errdash.metrics import neighbours
from errdash.ui import files, reference
from errdash.ui.store import STORE
from tests.support.neighbours import draw_table
from tests.support.pages import opened, text_of


@pytest.fixture
def searches(monkeypatch):
    """Whether each search showed its progress. Even a small one runs as a job."""
    calls, search = [], neighbours.find_neighbourhoods
    monkeypatch.setattr(neighbours, "find_neighbourhoods", lambda *args: calls.append(bool(args[-1])) or search(*args))
    monkeypatch.setattr(postponing, "QUICK_PAIRS", 0)
    return calls


@pytest.mark.parametrize("dropped", [[], ["confidence"]])
def test_only_the_page_that_needs_the_search_waits_and_a_second_visitor_does_not(stored, searches, dropped):
    handle = stored(draw_table().drop(columns=dropped))
    for page in ("data", "overview", "classification", "failures"):
        opened(page, handle)
    assert searches == []
    assert "Neighbours" in text_of(opened("error_detection", handle))
    expected = [True, True] if dropped else [True]  # the default variant also has a rule's reference
    assert searches == expected
    assert not opened("error_detection", handle).error
    assert not opened("rejection", handle).error
    assert "Open Error detection" not in text_of(opened("overview", handle))
    assert searches == expected


def test_a_link_with_a_reject_rule_on_neighbours_shows_the_progress_of_every_search(stored, searches):
    assert not opened("overview", stored(draw_table()), variant="trust", review_budget="0.1").error
    assert searches
    assert all(searches)


def test_a_link_cannot_name_a_file_of_the_server(stored, tmp_path):
    draw_table(seed=1).to_parquet(path := tmp_path / "private.parquet")
    app = opened("error_detection", stored(draw_table()), reference=str(path), variant="trust")
    assert "reference rows" not in " ".join(element.proto.body for element in app.sidebar.get("html"))


def test_a_reference_is_dropped_in_refused_if_it_does_not_fit_and_removed(stored, monkeypatch):
    drops = []

    def ask_for_files(label, key, receive, several):
        reference.st.button("Drop", key, on_click=lambda: receive([drops.pop()]))

    def click(key, table=None):
        if table is not None:
            table[["y_true", "embedding"]].to_parquet(content := io.BytesIO())
            drops.append(files.File.of("train.parquet", content.getvalue()))
        app.session_state["references"] = True
        app.run()
        app.session_state["references"] = True
        app.button(key).click().run()
        assert not app.exception
        return STORE.get(app.session_state["choices"]["data"]).reference

    monkeypatch.setattr(files, "ask_for_files", ask_for_files)
    app = opened("error_detection", stored(draw_table()), variant="trust")
    assert click("upload-reference", draw_table(width=8)) is None
    assert "8 numbers a row" in text_of(app)
    assert click("upload-reference", draw_table(seed=1)).name == "train.parquet"
    assert "Among the reference rows" in " ".join(element.proto.body for element in app.sidebar.get("html"))
    assert click("remove-reference") is None
