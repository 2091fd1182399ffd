"""Seeds and folds in the dashboard."""

from errdash.options import Options
from errdash.study import loading
from errdash.ui.store import STORE
from tests.support.pages import opened, text_of
from tests.support.seeds import one_model, seeds


def test_one_click_joins_files_and_a_refresh_keeps_them(tmp_path, request):
    for (model, seed), part in seeds(runs=(3, 3)).groupby(["model", "seed"]):
        part[["id", "y_true", "y_prob"]].to_csv(tmp_path / f"{model}_seed{seed}.csv", index=False)
    handle = STORE.put(loading.load(sorted(tmp_path.iterdir()), Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    app = opened("compare", handle)
    assert "look like runs of one model" in text_of(app)
    app.button("use-runs").click().run()
    assert app.selectbox("model").options == ["a", "b"]
    again = opened("compare", handle, run_pattern=app.session_state["choices"]["run_pattern"], model="b")
    assert "t-test over 3 and 3 runs" in text_of(again)
    assert again.selectbox("model").value == "b"
    assert "Cannot use the pattern" in text_of(opened("compare", handle, run_pattern="("))


def test_uneven_runs_wait_for_a_click(request):
    handle = STORE.put(loading.load(one_model().iloc[200:], Options()))
    request.addfinalizer(lambda: STORE.forget(handle))
    app = opened("overview", handle)
    assert "may hold seeds or folds" in text_of(app)
    app.button("use-runs").click().run()
    assert "Over its 5 runs" in text_of(app)
    app.selectbox("run").select("none").run()
    assert "Over its 5 runs" not in text_of(app)
