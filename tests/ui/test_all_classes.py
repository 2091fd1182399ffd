"""The dashboard on three or more classes."""

from errdash.ui import navigation
from tests.support.animals import animals
from tests.support.pages import opened, text_of


def test_the_dashboard_starts_at_all_classes_and_asks_for_a_label(stored):
    handle = stored([animals(), animals()])
    for page in navigation.list_pages().keys() - {"data"}:
        assert "“fox”" not in text_of(opened(page, handle)), page
    app = opened("classification", handle, best_f1="1", prevalence="0.1")
    assert app.selectbox("positive").options[0] == "All classes" and app.selectbox("positive").value == ""
    assert "none of the 4 was chosen" in text_of(app)
    app.selectbox("label-for-threshold").select("dog").run()
    assert app.selectbox("positive").value == "dog" and "Decision for “dog”" in text_of(app)
    app.selectbox("positive").select("").run()
    assert "Counting every class alike" in text_of(app)
