"""Keeping a project, adding versions, and what is saved."""

import gc
import html
import re
import weakref
from functools import partial

import pytest
from starlette.requests import Request

from errdash.cli import main
from errdash.projects import library
from errdash.ui import choices, clips, keeping, loading, project_card, session, url_options
from errdash.ui.access import HOST
from errdash.ui.files import File
from errdash.ui.store import STORE
from tests.support.data import study_of
from tests.support.pages import html_of, plain, text_of
from tests.support.projects import (
    OTHER,
    as_bytes,
    call,
    click,
    drop,
    go,
    link_of,
    open_box,
    picture,
    restart,
    visit,
    weekly,
)


def names_of(project):
    return [version.name for version in project.versions]


def sign_of(app):
    return plain(" ".join(map(html_of, app.sidebar)))


def choose(app, **values):
    return call(app, partial(choices.update, **values))


def evaluation_of(app):
    seen = []
    call(app, lambda: seen.append(session.evaluate()))
    return seen[0]


def set_by_hand(value):
    choices.update(**{url_options.name_hand_parameter("threshold", session.evaluate().focus): value})


def test_nothing_is_written_until_it_is_kept_and_a_double_click_keeps_once(folder):
    app = go(choose(drop(visit(), {"week1.csv": weekly(1)}), min_recall=0.8, currency="EUR"), "data")
    before = link_of(app)
    assert not folder.exists()
    call(click(app, "keep"), keeping._keep)
    (project,) = library.list_projects()
    assert project.choices == {"min_recall": "0.8", "currency": "EUR"}
    assert link_of(app) == {"project": project.view_token}
    assert "week · Saved" in sign_of(app)
    assert "moved into a project" in text_of(visit(**before))


def test_a_second_run_beside_the_first_finds_its_project(folder, monkeypatch):
    first = drop(visit(), {"week1.csv": weekly(1)})
    second = visit(**link_of(first))
    monkeypatch.setattr(STORE, "forget", lambda *_: None)  # the first has not come that far
    assert link_of(call(first, keeping._keep)) == link_of(call(second, keeping._keep))
    assert len(library.list_projects()) == 1


def test_only_its_uploader_can_keep_a_file(folder):
    link = link_of(drop(visit(), {"secret.csv": weekly(1)}))
    other = go(drop(visit(browser=OTHER, **link), {"mine.csv": weekly(2)}), "data")
    assert "keep" not in [button.key for button in other.button]
    assert "Only whoever loaded “secret.csv” can keep it" in text_of(call(other, keeping._keep))
    assert not folder.exists()


@pytest.mark.parametrize("is_private", [True, False])
def test_the_command_lines_files_can_be_kept_only_on_a_private_server(folder, is_private):
    HOST.is_private = is_private
    call(visit(data=STORE.put(study_of(weekly(1)), pinned=True)), keeping._keep)
    assert len(library.list_projects()) == is_private


def test_a_link_outlives_a_restart_with_all_that_was_changed(maker, project):
    choose(maker, min_recall=0.8, row_name="payment")
    next(field for field in go(maker, "data").text_input if field.label == "Note").set_value("New *features*")
    maker.run()
    restart()
    app = visit(browser=OTHER, **link_of(maker))
    assert "New *features*" in text_of(app)
    evaluation = evaluation_of(app)
    assert (evaluation.focus.name, evaluation.baseline.name) == ("week3", "week2")
    assert (evaluation.options.min_recall, evaluation.focus.words.rows) == (0.8, "payments")


def test_a_dropped_file_is_the_next_version_under_the_same_roles_and_policy(maker, project):
    call(maker, partial(set_by_hand, 0.3))
    choose(maker, model="week1")
    drop(maker, {"week4.csv": weekly(4).assign(y_pred=0)})  # detection would take the new column as the prediction
    assert "The pages now show “week4”" in text_of(maker)
    focus = evaluation_of(maker).focus
    assert (focus.name, focus.options.threshold) == ("week4", 0.3)
    assert project.choices == {"threshold": "0.3"}
    assert project.read_study(["week4"]).sources[0].roles.pred is None
    assert "is in the project already, as “week2”" in text_of(drop(maker, {"again.csv": weekly(2)}))
    assert "cannot be read with the project's roles" in text_of(drop(maker, {"odd.csv": weekly(5)[["site"]]}))
    assert names_of(project) == ["week1", "week2", "week3", "week4"]


def test_changed_roles_are_saved(maker, project):
    [box for box in maker.selectbox if box.label == "Read it as"][-1].set_value("text")
    [button for button in maker.button if button.label == "Change its type"][-1].click().run()
    restart()
    assert [source.asked.types for source in project.read_study().sources] == [(), ("site=text",)]


def test_a_version_from_the_command_line_shows_at_the_next_click(maker, project, tmp_path):
    (tmp_path / "week4.csv").write_bytes(as_bytes(weekly(4)))
    assert main(["report", str(tmp_path / "week4.csv"), "--project", str(project.folder)]) == 0
    assert "New in this project: “week4”" in text_of(go(maker, "overview"))
    assert maker.selectbox("model").value == "week4"


def test_a_threshold_that_is_set_as_a_version_arrives_is_saved(maker, project):
    key = url_options.name_hand_parameter("threshold", evaluation_of(maker).focus)
    project.add_version(File.of("week4.csv", as_bytes(weekly(4))).upload())
    focus = evaluation_of(choose(maker, **{key: 0.3})).focus
    assert (focus.name, focus.options.threshold, project.choices) == ("week4", 0.3, {"threshold": "0.3"})


def test_pictures_are_served_from_a_project(folder):
    rows = weekly(1, 60).assign(image=[f"{row}.png" for row in range(60)])
    files = [File.of("week1.csv", as_bytes(rows)), *(File.of(name, picture()) for name in rows["image"])]
    link = link_of(call(call(visit(), partial(loading._add, files)), keeping._keep))
    restart()
    page = " ".join(map(html_of, visit("failures", OTHER, tab="rows", **link).main))
    handle, query = re.search(r'src="errdash/clip/([\w-]+)\?([^"]+)"', page).groups()
    scope = {"type": "http", "path_params": {"handle": handle}, "query_string": html.unescape(query).encode()}
    assert clips.serve(Request(scope)).status_code == 200
    call(visit(**link), project_card._delete)
    assert clips.serve(Request(scope)).status_code == 404


def test_the_pickers_offer_every_version_and_only_two_are_read(maker, project):
    restart()
    app = visit("overview", model="week2", project=project.view_token)
    assert app.selectbox("model").options == ["week3", "week2", "week1"]
    assert evaluation_of(app).names == ["week1", "week2"]
    go(app, "compare").selectbox("baseline").select("week3").run()
    evaluation = evaluation_of(app)
    assert (evaluation.names, evaluation.baseline.name) == (["week2", "week3"], "week3")


def test_two_editors_keep_each_others_changes(maker, project):
    other = visit(browser=OTHER, project=project.view_token, edit=project.edit_token)
    choose(maker, min_recall=0.8, names='["1=fraud"]')
    choose(other, currency="EUR", names='["0=genuine"]')  # on a page from before that
    saved = project.choices
    assert dict(url_options.parse_option("names", saved.pop("names"))) == {"1": "fraud", "0": "genuine"}
    assert saved == {"min_recall": "0.8", "currency": "EUR"}
    choose(maker, min_recall=None, best_f1=1)
    choose(other, min_recall=0.7)  # the later rule holds, and holds whole
    assert evaluation_of(maker.run()).options.given("best_f1", "min_recall") == {"min_recall": 0.7}


def test_an_old_link_and_looking_change_nothing(maker, project):
    project.update_choices({"min_recall": "0.8", "weight": "gone", "threshold": None})
    revision = project.revision
    app = visit("overview", project=project.view_token, best_f1="1", model="week0", tab="leftover")
    assert "“week0” is not among the versions" in text_of(app) and "Not saved" in sign_of(app)
    assert evaluation_of(app).options.given("best_f1", "min_recall") == {"best_f1": True}
    for page in ("classification", "rejection", "data"):
        go(app, page)
    choose(app, where='["site = west"]', model="week1", bins=5)
    assert project.revision == revision
    choose(app, currency="EUR")
    assert project.choices == {"min_recall": "0.8", "weight": "gone", "currency": "EUR"}
    click(app, "save-choices")
    assert project.choices == {"best_f1": "1", "weight": "gone", "currency": "EUR"} and "· Saved" in sign_of(app)


def test_a_change_that_cannot_be_saved_says_so_and_stays_in_the_link(maker, project):
    choose(maker, note="x" * 30_000)
    assert "Your change was not saved" in text_of(maker) and "Not saved" in sign_of(maker)
    assert "note" in link_of(maker) and not project.choices


def test_named_filters_are_saved_picked_and_deleted(maker, project):
    open_box(choose(maker, where='["site = west"]'), "filter").text_input("filter-name").set_value("West")
    open_box(maker, "filter")
    assert project.filters == {"West": ("site = west",)}
    viewer = open_box(visit("overview", OTHER, project=project.view_token), "filter")
    viewer.selectbox("named-filter").select("West").run()
    assert "Filter on: site = west" in text_of(viewer)
    click(open_box(maker, "filter"), "delete-filter")
    assert not project.filters


def test_removing_a_version_asks_and_tells_other_tabs(maker, project):
    other = visit("overview", OTHER, project=project.view_token, model="week3")
    note = next(field for field in maker.text_input if field.label == "Note")
    open_box(maker, note.key.replace("note", "remove-box"))
    assert "deletes “week3.csv” from the disk" in text_of(maker) and len(project.versions) == 3
    maker.session_state[note.key.replace("note", "remove-box")] = True
    click(maker, "remove-version")
    assert names_of(project) == ["week1", "week2"]
    assert "Removed from this project: “week3”" in text_of(other.run())


def test_deleting_names_what_goes_and_leaves_nothing(maker, project, folder):
    other = visit("overview", OTHER, project=project.view_token)
    rows = weakref.ref(project.read_study().sources[-1].upload)
    assert "“week1.csv”, “week2.csv” and “week3.csv”" in text_of(open_box(maker, "delete-box"))
    maker.session_state["delete-box"] = True
    click(maker, "delete-project")
    gc.collect()
    assert (list(folder.iterdir()), STORE.used, rows()) == ([], 0, None)
    assert "was deleted" in text_of(other.run()) and link_of(other) == {}


def test_a_project_counts_in_the_store_and_is_read_again_after_it_expires(maker, monkeypatch):
    assert STORE.used > 0
    with monkeypatch.context() as patch:
        patch.setattr(STORE, "idle_seconds", -1)
        assert STORE.expire() and STORE.used == 0
    assert go(maker, "overview").selectbox("model").value == "week3"
    monkeypatch.setattr(STORE, "capacity", 1000)
    assert "The server has no room" in text_of(maker.run())


def test_a_damaged_version_can_still_be_removed(maker, project):
    (project.folder / "files" / project.versions[-1].source.upload.table).write_bytes(b"damaged")
    restart()
    app = visit("overview", project=project.view_token)
    assert "week3.csv" in text_of(app) and [field.label for field in app.text_input] == ["Note"] * 3


def test_the_host_can_limit_the_disk_or_switch_projects_off(maker, project, monkeypatch):
    monkeypatch.setenv("ERRDASH_PROJECTS_MB", "1")
    assert "There is no room to keep this" in text_of(drop(maker, {"large.csv": weekly(4, 100_000)}))
    monkeypatch.setenv("ERRDASH_PROJECTS", "off")
    text = text_of(maker.run())
    assert "Projects are switched off" in text and "Nothing is written to disk." in text
    app = go(drop(maker, {"week1.csv": weekly(1)}), "data")
    assert "keep" not in [button.key for button in app.button]
    assert "Nothing was kept" in text_of(call(app, keeping._keep))


def test_the_example_shows_its_history_with_nothing_written_and_can_be_kept_whole(folder):
    app = go(click(visit(), "example-parts"), "data")
    assert len(app.selectbox("model").options) == 6 and "New architecture" in text_of(app)
    assert evaluation_of(choose(app, model="parts-v3")).names == ["parts-v2", "parts-v3"]
    assert not folder.exists()
    click(app, "keep")
    (project,) = library.list_projects()
    assert len(project.versions) == 6 and project.filters and link_of(app)["model"] == "parts-v3"


def test_a_rule_that_was_only_tried_is_undone(maker, project):
    key = url_options.name_hand_parameter("threshold", evaluation_of(maker).focus)
    choose(maker, **{key: 0.3})
    app = choose(maker, **{key: None, "best_f1": 1})
    assert project.choices == {"best_f1": "1"}
    app = app.button("undo-choice").click().run()
    assert (evaluation_of(app).focus.options.threshold, project.choices) == (0.3, {"threshold": "0.3"})
