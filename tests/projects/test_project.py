"""What a project holds, who can read it, and what deleting leaves."""

import gc
import shutil
import weakref

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.problems import InputError
from errdash.projects import library, memory, sheet_file
from errdash.projects.database import NoProject
from errdash.projects.project import Project
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.load import load_frame, load_media
from tests.support import media
from tests.support.weeks import names, sent, snapshot, start, week, write_week


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRDASH_PROJECTS_DIR", str(tmp_path / "library"))
    return tmp_path / "library"


def study_of(number, rows=200):
    return Study((Source.read(sent(week(number, rows), f"week{number}.csv"), Roles()),))


def test_files_are_the_users_own_bytes_and_only_their_owner_can_read_them(tmp_path):
    path, folder = write_week(tmp_path, 1), tmp_path / "project"
    folder.mkdir(0o755)
    errdash.evaluate(path, project=folder)
    assert [stored.read_bytes() for stored in (folder / "files").iterdir()] == [path.read_bytes()]
    assert {entry.stat().st_mode & 0o077 for entry in [folder, *folder.rglob("*")]} == {0}


def test_a_frame_comes_back_as_it_was_read():
    frame = week(1, 30).assign(
        flag=lambda rows: rows.score > 0.5,
        maybe=[True, None, False] * 10,
        code=pd.Categorical(["007", "NA", None] * 10),
        day=pd.date_range("2024-03-30", periods=30, tz="Europe/Paris"),
        small=np.float32(0.1),
        vector=list(np.random.default_rng(0).random((30, 3))),
        file=[media.png(row) for row in range(30)],
        image=[np.full((8, 8), row, np.uint8) for row in range(30)],
    )
    sheet = load_frame(frame).table()
    content = sheet_file.write_sheets({"": sheet})
    back = sheet_file.read_sheets(content)[""]
    pd.testing.assert_frame_equal(back.frame, sheet.frame, check_exact=True)
    np.testing.assert_array_equal(back.blocks["vector"].values, np.stack(frame.vector))
    assert back.embedded["file"].read(7) == media.png(7)
    np.testing.assert_array_equal(back.embedded["image"].read(7), sheet.embedded["image"].read(7))
    assert sheet_file.write_sheets({"": back}) == content


def test_a_folder_of_parts_is_kept_as_one_table(tmp_path):
    week(1).to_parquet(tmp_path / "parts", partition_cols=["site"])
    expected = errdash.evaluate(tmp_path / "parts", by="site").to_dict()["models"]
    errdash.evaluate(tmp_path / "parts", project=tmp_path / "project")
    shutil.rmtree(tmp_path / "parts")
    assert errdash.evaluate(project=tmp_path / "project", by="site").to_dict()["models"] == expected


def test_dropped_pictures_move_with_the_project(tmp_path):
    paths = [f"{row}.png" for row in range(media.ROWS)]
    pictures = load_media({path: media.png(row) for row, path in enumerate(paths)}, "pictures")
    source = Source.read(sent(media.predictions(image=paths), "pets.csv"), Roles())
    Project.create(tmp_path / "here", Study((source,), attachments=(pictures,)))
    project = Project.open((tmp_path / "here").rename(tmp_path / "there"))
    assert media.levels(project.read_study().models[0], "image") == list(range(media.ROWS))
    project.remove_attachment(pictures.checksum)
    assert not project.read_study().models[0].media
    assert len(list((project.folder / "files").iterdir())) == 1


def test_only_a_file_that_was_named_on_this_machine_reaches_the_folder_beside_it(tmp_path):
    frame = media.predictions(image=[f"{row}.png" for row in range(media.ROWS)])
    for row, name in enumerate(frame.image):
        (tmp_path / name).write_bytes(media.png(row))
    frame.to_csv(tmp_path / "named.csv", index=False)
    errdash.evaluate(tmp_path / "named.csv", project=tmp_path / "project")
    project = Project.open(tmp_path / "project")
    project.add_version(sent(frame[::-1], "dropped.csv"))
    named, dropped = project.read_study().models
    assert media.levels(named, "image") == list(range(media.ROWS))
    assert not dropped.media

    copy = Project.open(shutil.copytree(project.folder, tmp_path / "copy"))
    assert not any(model.media for model in copy.read_study().models)
    errdash.evaluate(tmp_path / "named.csv", project=copy.folder)
    assert [bool(model.media) for model in copy.read_study().models] == [True, False]


def test_the_revision_follows_every_change_and_nothing_else(tmp_path):
    project = start(tmp_path / "project", 1, 2)
    changes = [
        lambda: project.update_choices({"threshold": "0.3", "model": "week1"}),
        lambda: project.set_filter("North", ["site = north"]),
        lambda: project.set_note("week1", "The old one"),
        lambda: project.add_version(sent(week(3), "week3.csv")),
        lambda: project.remove_filter("North"),
    ]
    for change in changes:
        before = project.revision
        change()
        assert project.revision == before + 1
    project.update_choices({"threshold": "0.3"})
    project.add_version(sent(week(3), "again.csv"))
    assert project.revision == before + 1
    assert project.choices == {"threshold": "0.3", "model": "week1"}


def test_a_removed_version_leaves_no_trace_but_a_file_that_another_uses(tmp_path):
    truth = sent(week(0)[["id", "y_true"]], "truth.csv")
    first = Source.read(sent(week(1)[["id", "score"]], "week1.csv"), Roles(), truth)
    project = Project.create(tmp_path / "project", Study((first,)))
    secret = sent(week(2)[["id", "score"]].assign(who="SECRET"), "SECRET.csv")
    project.add_version(secret, note="SECRET " * 250)
    project.set_filter("SECRET", [f"who = {'SECRET' * 2000}"])  # long enough for pages of its own
    assert project.list_files_of("SECRET") == ["SECRET.csv"]
    project.remove_version("SECRET")
    project.remove_filter("SECRET")
    assert not any(b"SECRET" in content for content in snapshot(project.folder).values())
    assert project.list_files_of("week1") == ["week1.csv", "truth.csv"]
    assert len(project.read_study().models[0]) == 200


def test_deleting_leaves_only_what_errdash_did_not_write(tmp_path):
    start(tmp_path / "plain", 1, 2).delete()
    project = start(tmp_path / "shared", 1, 2)
    (project.folder / "notes.txt").write_text("mine")
    (project.folder / "files" / "more.csv").write_text("mine too")
    project.delete()
    assert snapshot(tmp_path) == {"shared/notes.txt": b"mine", "shared/files/more.csv": b"mine too"}
    assert not (tmp_path / "plain").exists()
    with pytest.raises(NoProject):
        project.set_note("week1", "too late")


def test_versions_are_read_on_demand_and_do_not_pile_up(tmp_path, monkeypatch):
    project = start(tmp_path / "project", *range(8))
    study = project.read_study()
    size = study.sources[0].nbytes + study.sources[0].upload.nbytes
    monkeypatch.setattr(memory, "RECENT_BYTES", 2.5 * size)
    read = [weakref.ref(version.read()) for version in study.history.versions[:6]]
    gc.collect()
    assert [reference() is not None for reference in read] == [False] * 4 + [True] * 2
    assert project.read_study().sources == study.sources  # the very same, since they are in use


def test_the_library_finds_a_project_by_its_links_alone(shelf):
    assert library.list_projects() == [] and not shelf.exists()
    first, second = library.keep(study_of(1), "Fraud"), library.keep(study_of(2), "Churn")
    assert [project.name for project in library.list_projects()] == ["Churn", "Fraud"]
    assert library.find_project(first.view_token) == (first, "view")
    assert library.find_project(second.edit_token) == (second, "edit")
    assert [library.find_project(token) for token in ("", "é", first.folder.name)] == [None] * 3
    assert shelf.stat().st_mode & 0o077 == 0


def test_the_host_limits_the_disk_for_all_projects_together(shelf, monkeypatch):
    monkeypatch.setenv("ERRDASH_PROJECTS_MB", "1")
    project = library.keep(study_of(1, 30_000), "First")
    before = snapshot(shelf)
    with pytest.raises(InputError, match="no room"):
        library.keep(study_of(2, 30_000), "Second")
    with pytest.raises(InputError, match="no room"):
        project.add_version(study_of(2, 30_000).sources[0].upload)
    assert snapshot(shelf) == before
    project.remove_version("week1")
    assert names(library.keep(study_of(2, 30_000), "Second")) == ["week2"]


def test_the_host_can_switch_projects_off(shelf, tmp_path, monkeypatch):
    token = library.keep(study_of(1), "Fraud").edit_token
    monkeypatch.setenv("ERRDASH_PROJECTS", "off")
    assert library.list_projects() == [] and library.find_project(token) is None
    with pytest.raises(InputError, match="switched off"):
        library.keep(study_of(2), "Churn")
    with pytest.raises(InputError, match="switched off"):
        errdash.evaluate(week(1), project=tmp_path / "project")


def test_a_file_that_changed_after_it_was_read_is_kept_as_it_was_read(tmp_path):
    path = write_week(tmp_path, 1)
    study = errdash.evaluate(path)._evaluation.study
    write_week(tmp_path, 2, path.name)
    kept = Project.create(tmp_path / "project", study).read_study()
    assert list(kept.sources[0].upload.table().frame.score) == list(week(1).score)
