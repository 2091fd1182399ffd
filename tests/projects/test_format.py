"""The stored format. The project in format-1 must go on opening as it is: never write it again."""

import contextlib
import shutil
import sqlite3
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sklearn.metrics import recall_score

import errdash
from errdash.problems import InputError
from errdash.projects import database, library
from errdash.projects.database import Damaged
from errdash.projects.project import Project
from errdash.projects.records import RolesRecord
from errdash.schema.assignment import Roles
from errdash.study.row_keys import row_keys
from tests.support import media
from tests.support.data import study_of
from tests.support.weeks import names, snapshot, start, week, write_week

DATABASE = "errdash-project.sqlite"


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "kept")


def run_sql(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as db, db:
        return db.execute(statement).fetchall()


def test_format_1_opens_with_all_that_it_holds(kept):
    project = Project.open(kept)
    assert project.name == "Fraud"
    assert [(version.name, version.added, version.note) for version in project.versions] == [
        ("from a file", datetime(2025, 1, 6, tzinfo=UTC), "With a truth file"),
        ("from a frame", datetime(2025, 1, 13, tzinfo=UTC), "Größer"),
    ]
    assert project.filters == {"North": ("site = north",)}
    study = project.read_study()
    assert [(source.roles.truth, source.roles.score) for source in study.sources] == [("checked", ("risk",))] * 2
    assert [media.levels(model, "image")[:3] for model in study.models] == [[0, 1, 2]] * 2

    result = errdash.evaluate(project=kept)
    frame = study.sources[1].upload.table().frame
    corrected = frame.checked.mask(frame.id == "r0", 0)
    assert result.metrics["recall"].value == pytest.approx(recall_score(corrected, frame.risk >= 0.3))
    assert (dict(study.verdicts.labels), list(study.verdicts.disagreements)) == ({("id:r0", ""): "0"}, [("id:r1", "")])
    assert [(draw.row_key, draw.stratum) for draw in study.verdicts.draws] == [("id:r2", 0), ("id:r5", 1)]
    assert "fraud" in result.to_text(full=True) and "payments" in result.to_text(full=True)


def test_the_keys_of_rows_are_those_that_projects_hold():
    frame = week(1, 4).drop(columns="id")
    frames = frame, frame.assign(amount=[1.5, 2, 3, 4]), frame.assign(site=list("abcd"))
    keys = [row_keys(study_of(each).models[0], [1])[0] for each in frames]
    keys += row_keys(study_of(frames[2], text=["site"]).models[0], [1])
    assert keys == [
        "number:1c61b31dfead0f6f",
        "content:0cbec4237b5c501f",
        "content:58c7fb9d913196ea",
        "content:58c7fb9d913196ea",
    ]


def test_every_role_has_its_place_in_the_format():
    assert set(RolesRecord.model_fields) == {role.name for role in fields(Roles)}


def test_a_later_format_can_add_a_table(kept, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, ("CREATE TABLE later (entry TEXT)",)))
    monkeypatch.setattr(database, "FORMAT", database.FORMAT + 1)
    assert names(Project.open(kept)) == ["from a file", "from a frame"]
    assert run_sql(kept, "SELECT count(*) FROM later") == [(0,)]
    assert run_sql(kept, "PRAGMA user_version") == [(database.FORMAT,)]


def test_a_newer_format_is_refused_and_left_alone(kept, monkeypatch):
    run_sql(kept, f"PRAGMA user_version = {database.FORMAT + 1}")
    before = snapshot(kept)
    with pytest.raises(InputError, match=r"newer errdash.*Upgrade"):
        errdash.evaluate(week(1), project=kept)
    assert snapshot(kept) == before
    monkeypatch.setenv("ERRDASH_PROJECTS_DIR", str(kept.parent))
    assert library.list_projects() == []
    assert ["newer errdash" in problem for problem in library.list_problems()] == [True]


@pytest.mark.parametrize("damage", ["start", "cut", "emptied", "record", "table"])
def test_a_damaged_database_is_named_and_costs_no_file(kept, damage):
    content = (kept / DATABASE).read_bytes()
    statements = {"record": "UPDATE versions SET source = '{}'", "table": "DROP TABLE filters"}
    if damage in statements:
        run_sql(kept, statements[damage])
    else:
        (kept / DATABASE).write_bytes({"start": b"x" * 100 + content[100:], "cut": content[:6000]}.get(damage, b""))
    before = snapshot(kept)
    with pytest.raises(Damaged, match=r"database of the project .* is damaged"):
        errdash.evaluate(week(1), project=kept)
    assert snapshot(kept) == before


def test_a_damaged_file_is_named_and_adding_it_again_mends_it(tmp_path):
    project = start(tmp_path / "project", 1, 2, 3)
    stored = project.folder / "files" / project.versions[0].source.upload.table
    stored.write_bytes(stored.read_bytes().replace(b"north", b"south"))
    assert len(project.read_study().models) == 2
    with pytest.raises(Damaged, match=r"copy of week1\.csv is damaged"):
        project.read_study(["week1"])
    errdash.evaluate(write_week(tmp_path, 1), project=project.folder)
    assert names(project) == ["week1", "week2", "week3"]
    assert project.read_study(["week1"]).models
