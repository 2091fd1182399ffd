"""Seeds and folds in the dashboard."""

from errdash.options import Options
from errdash.study import loading
from errdash.ui.store import STORE
from tests.support.pages import opened, text_of
from tests.support.seeds import one_model, seeds


def test_files_are_joined_and_a_switch_parts_them(tmp_path, request):
    for (model, seed), part in seeds(runs=(3, 3)).groupby(["model", "seed"]):
        part[["id", "y_true", "y_prob"]].to_csv(tmp_path / f"{model}_seed{seed}.csv", index=False)
    handle = STORE.put(loading.load(sorted(tmp_path.iterdir()), Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    app = opened("compare", handle)
    assert app.selectbox("model").options == ["a", "b"]
    app.toggle("files-are-runs").set_value(False).run()
    assert len(app.selectbox("model").options) == 6
    again = opened("compare", handle, model="b")
    assert "t-test over 3 and 3 runs" in text_of(again)
    assert again.selectbox("model").value == "b"
    assert "Cannot use the pattern" in text_of(opened("compare", handle, run_pattern="("))


def test_uneven_runs_wait_for_a_click(request):
    handle = STORE.put(loading.load(one_model().iloc[200:].drop(columns=["id", "w"]), Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    app = opened("overview", handle)
    assert "may hold seeds or folds" in text_of(app)
    app.button("use-runs").click().run()
    assert "Over its 5 runs" in text_of(app)
    app.selectbox("run").select("none").run()
    assert "Over its 5 runs" not in text_of(app)


def test_two_truths_are_a_question_on_compare_alone(request):
    old = one_model(runs=(1,))
    new = old.assign(y_true=old.y_true.where(old.id >= 20, 1 - old.y_true))
    handle = STORE.put(loading.load({"old": old, "new": new}, Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    assert "Which truth holds?" in text_of(opened("compare", handle))
    assert "Accuracy" in text_of(opened("overview", handle))
