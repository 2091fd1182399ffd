"""Who sees a project, and who can change it."""

from functools import partial
from urllib.parse import parse_qsl

import pytest

from errdash.projects import library
from errdash.projects.project import Project
from errdash.tables.load import load_media
from errdash.ui import attachments, choices, jobs, loading, named_filters, project_card, server, session
from errdash.ui.access import HOST, VIEW_ONLY
from errdash.ui.files import File
from errdash.ui.store import STORE
from tests.support.data import study_of
from tests.support.pages import text_of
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


def skip_unanswered():
    source_id = session.source_key(session.open_study().sources[-1])
    jobs.reread(source_id, lambda old: old.with_roles(type(old.asked)(unanswered="skip")))


WRITES = {
    "add a version": lambda: loading._add([File.of("week4.csv", as_bytes(weekly(4)))]),
    "add pictures": lambda: loading._add([File.of("b.png", picture())]),
    "change roles": skip_unanswered,
    "remove pictures": lambda: attachments._remove(session.open_study().attachments[0].checksum),
    "set a note": partial(project_card._set_note, "week1", "Mine"),
    "remove a version": partial(project_card._remove_version, "week1"),
    "save a filter": partial(named_filters._save, "Mine"),
    "delete a filter": partial(named_filters._delete, "West"),
    "delete the project": project_card._delete,
}


def test_every_write_is_refused_to_a_viewer_and_allowed_to_an_editor(project):
    project.set_filter("West", ["site = west"])
    project.add_attachments([load_media({"a.png": picture()}, "pictures")])
    link = {"project": project.view_token, "where": '["site = east"]'}
    viewer = visit(browser=OTHER, edit=project.view_token, **link)
    editor = visit(browser=OTHER, edit=project.edit_token, **link)
    for name, write in WRITES.items():
        revision = project.revision
        assert VIEW_ONLY in text_of(call(viewer, write)), name
        assert project.revision == revision, name
        call(editor, write)
        assert not project.exists or project.revision > revision, name
    assert not project.exists


def test_a_viewers_choices_stay_in_their_link(project):
    project.update_choices({"min_recall": "0.8"})
    revision = project.revision
    viewer = click(visit("overview", OTHER, project=project.view_token), "decision-off")
    call(viewer, partial(choices.update, currency="EUR"))
    call(viewer, partial(choices.mark_changed, ["currency", "decision"]))  # "Save these"
    call(viewer, session.forget)
    again = visit("overview", OTHER, **link_of(viewer))
    assert "decision-off" not in [button.key for button in again.button]
    assert "choices of its own" in text_of(again) and project.revision == revision
    assert click(again, "follow-project").button("decision-off")


def test_the_edit_token_is_only_in_an_editors_own_box(project):
    viewer = open_box(visit(browser=OTHER, project=project.view_token), "share")
    assert [project.view_token in code.value for code in viewer.code] == [True]
    editor = visit(browser=OTHER, project=project.view_token, edit=project.edit_token)
    for app in (viewer, editor):
        for page in ("overview", "report", "data"):
            sent = [str(getattr(element, "proto", "")) for element in (*go(app, page).main, *app.sidebar)]
            assert project.edit_token not in f"{sent}{app.query_params}"
    assert project.edit_token in open_box(editor, "share").code[1].value


@pytest.mark.parametrize("is_private", [True, False])
def test_a_project_is_listed_to_its_maker_and_on_a_private_server_to_all(project, is_private):
    HOST.is_private = is_private
    restart()
    assert ("Fraud" in text_of(visit(browser=OTHER))) == is_private
    assert link_of(click(visit(), f"open-{project.view_token}")) == {"project": project.view_token}


def test_a_leftover_handle_puts_no_file_of_anothers_into_a_project(project):
    handle = link_of(drop(visit(browser=OTHER), {"secret.csv": weekly(9)}))["data"]
    app = call(visit(project=project.view_token, data=handle), skip_unanswered)
    assert "secret" not in text_of(app) and "secret.csv" not in project.list_files_of()
    call(app, project_card._delete)
    assert STORE.get(handle).models and not library.list_projects()


@pytest.mark.parametrize("is_private", [True, False])
def test_the_command_lines_project_opens_by_its_link_and_on_a_private_server_without(folder, tmp_path, is_private):
    HOST.is_private = is_private
    project = Project.create(tmp_path / "Fraud", study_of(weekly(1)))
    link = dict(parse_qsl(server._offer_project(project).partition("?")[2]))
    assert visit(browser=OTHER, **link).text_input[0].label == "Note"  # which only an editor has
    assert link_of(visit(browser=OTHER)) == (link if is_private else {})
