"""A project keeps its verdicts, and they hold for every version."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest

import errdash
from errdash.analyses.history.compute import follow_versions
from errdash.data.verdicts import Draw, Verdict, VerdictLog
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.projects import judging
from errdash.projects.project import Project
from errdash.study.row_keys import make_verdict
from tests.support.weeks import names, snapshot, start, week, write_week

CHECKED = pd.DataFrame({"id": ["r0", "r1", "r2"], "checked_label": [0, 1, 0]})


def count_accuracy(number):
    frame = week(number)
    frame.loc[:2, "y_true"] = [0, 1, 0]
    return (frame.y_true == (frame.score >= 0.5)).mean()


def test_a_checked_file_joins_the_log_once_and_holds_for_the_whole_history(tmp_path):
    project = start(tmp_path / "project", 1, 2, 3)
    for _ in range(2):
        errdash.evaluate(project=project.folder, checked=CHECKED)
    assert len(project.verdicts.verdicts) == 3 and not project.choices

    later = errdash.evaluate({"week4": week(4).sample(frac=1, random_state=0)}, project=project.folder)
    assert later.metrics["accuracy"].value == count_accuracy(4)
    assert [entry["accuracy"]["value"] for entry in later.to_dict()["history"]] == [*map(count_accuracy, (1, 2, 3, 4))]
    assert "2 labels changed" in later.to_text(full=True)
    assert "as given" in errdash.evaluate(project=project.folder, as_given=True).to_text(full=True)


def test_a_refused_file_adds_neither_a_verdict_nor_a_version(tmp_path):
    project = start(tmp_path / "project", 1)
    before, unknown = snapshot(project.folder), CHECKED.replace("r2", "nobody")
    with pytest.raises(errdash.InputError, match="no id “nobody”"):
        errdash.evaluate(write_week(tmp_path, 2), project=project.folder, checked=unknown)
    with pytest.raises(errdash.InputError, match="no id “nobody”"):
        judging.add_files(project.folder, [write_week(tmp_path, 2)], Options(checked=unknown))
    assert snapshot(project.folder) == before


def test_the_dashboard_starts_a_project_with_a_checked_file(tmp_path):
    project, _ = judging.add_files(tmp_path / "project", [write_week(tmp_path, 1)], Options(checked=CHECKED))
    assert (names(project), len(project.verdicts.labels)) == (["week1"], 3)


def test_the_history_follows_a_verdict_on_a_row_that_only_an_old_version_has(tmp_path):
    for number, rows in enumerate((200, 150, 150)):
        errdash.evaluate({f"week{number}": week(number, rows)}, project=tmp_path)
    project = Project.open(tmp_path)

    def measure_oldest():
        oldest, *_ = follow_versions(Evaluation.of(project.read_study(), Options())).values()
        return oldest.overall.estimates["accuracy"].value

    before = measure_oldest()
    project.add_verdict(make_verdict(project.read_study(["week0"]).models[0], 199, "1"))
    assert abs(measure_oldest() - before) == pytest.approx(1 / 200)


def test_two_writers_lose_nothing_and_undo_only_their_own(tmp_path):
    project = start(tmp_path / "project", 1)
    sources, revision = project.read_study().sources, project.revision

    def check(person):
        for row in range(15):
            Project(project.folder).add_verdict(Verdict(f"id:r{row}", "1", by=person))
        project.withdraw_verdict(Verdict("id:r14", "1", by=person))

    with ThreadPoolExecutor() as pool:
        list(pool.map(check, ["Ann", "Bo"]))
    assert (len(project.verdicts.verdicts), len(project.verdicts.labels)) == (28, 14)
    project.withdraw_verdict(Verdict("id:r0", "1", by="Cy"))
    assert project.revision == revision + 32
    assert project.read_study().sources == sources  # the same objects, so nothing was read again


def test_keeping_a_study_keeps_its_log_and_deleting_leaves_none(tmp_path):
    study = start(tmp_path / "first", 1).read_study()
    verdicts = make_verdict(study.models[0], 0, None, "Ann"), make_verdict(study.models[0], 1, "1", settles=True)
    verdicts += (make_verdict(study.models[0], 1, "1", settles=True),)
    log = VerdictLog(verdicts, (Draw("id:r9", 1), Draw("id:r0", 0)))
    project = Project.create(tmp_path / "second", replace(study, verdicts=log))
    project.merge_verdicts(VerdictLog(draws=log.draws))
    assert project.read_study().verdicts.key == log.key
    project.delete()
    assert not project.folder.exists()
