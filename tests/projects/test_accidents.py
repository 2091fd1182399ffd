"""A killed process, a full disk and two writers: nothing that was confirmed is lost, and the project stays readable."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from errdash.problems import InputError
from errdash.projects import memory
from errdash.projects.project import Project
from tests.support.weeks import names, sent, start, week

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def launch():
    children = []

    def run(folder, first, last, accident=""):
        command = [sys.executable, "-m", "tests.projects.writer", folder, str(first), str(last), accident]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        children.append(subprocess.Popen(command, cwd=ROOT, text=True, bufsize=1, **pipes))
        assert children[-1].stdout.readline() == "ready\n"
        return children[-1]

    yield run
    for child in children:
        with child:
            child.kill()


def check_whole(project):
    """Every version has its own scores, the database is sound, and the next write clears what was left."""
    memory.release(project.folder)
    for version in project.read_study().history.versions:
        scores = version.read().upload.table().frame.score
        assert list(scores) == list(week(int(version.name.removeprefix("week"))).score)
    with contextlib.closing(sqlite3.connect(project.folder / "errdash-project.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert project.add_version(sent(week(999), "week999.csv")).is_new
    assert len(list((project.folder / "files").iterdir())) == len(project.versions)
    assert {path.name for path in project.folder.iterdir()} == {"errdash-project.sqlite", "files"}


@pytest.mark.parametrize(
    ("accident", "remains"), [("killed in the file", "files/*.part"), ("killed in the database", "*-journal")]
)
def test_a_writer_is_killed_in_the_middle_of_adding(tmp_path, launch, accident, remains):
    child = launch(tmp_path, 1, 3, accident)
    child.stdin.write("\n")
    assert [child.stdout.readline() for _ in range(3)] == ["week1 True\n", "week2 True\n", "now\n"]
    child.send_signal(signal.SIGKILL)
    assert child.wait() == -signal.SIGKILL
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob(remains)] == [0]
    assert names(Project.open(tmp_path)) == ["week1", "week2"]
    check_whole(Project.open(tmp_path))


def test_a_writer_is_killed_while_it_starts_the_project(tmp_path, launch):
    child = launch(tmp_path, 1, 1, "killed in the database")
    child.stdin.write("\n")
    assert child.stdout.readline() == "now\n"
    child.send_signal(signal.SIGKILL)
    child.wait()
    check_whole(start(tmp_path, 1))


@pytest.mark.parametrize("most_bytes", [1000, 6000], ids=["in the file", "in the database"])
def test_a_write_hits_the_limit_of_a_files_size(tmp_path, launch, most_bytes):
    child = launch(tmp_path, 1, 2, str(most_bytes))
    confirmed, error = child.communicate("\n")
    assert confirmed == "week1 True\n"
    assert "What was saved before is intact" in error and "Traceback" not in error
    assert names(Project.open(tmp_path)) == ["week1"]
    check_whole(Project.open(tmp_path))


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs here")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_the_disk_fills_up(small_disk):
    (small_disk / "other").write_bytes(bytes(100_000))
    project, confirmed = start(small_disk / "project", 0), ["week0"]
    with pytest.raises(InputError, match="free space"):
        for number in range(1, 100):
            confirmed.append(project.add_version(sent(week(number), f"week{number}.csv")).name)
    assert names(project) == confirmed and len(confirmed) > 1
    (small_disk / "other").unlink()
    check_whole(project)


def test_two_writers_start_and_fill_one_project_while_it_is_read(tmp_path, launch):
    folder = tmp_path / "project"
    children = [launch(folder, 1, 15), launch(folder, 11, 25)]  # five files come from both
    for child in children:
        child.stdin.write("\n")
    lines = [children[0].stdout.readline()]
    while any(child.poll() is None for child in children):
        assert Project.open(folder).read_study().models
        time.sleep(0.05)  # the writers need the cores
    assert [(child.returncode, child.stderr.read()) for child in children] == [(0, "")] * 2
    lines += [line for child in children for line in child.stdout]
    expected = sorted(f"week{number}" for number in range(1, 26))
    assert sorted(line.split()[0] for line in lines if line.endswith("True\n")) == expected
    project = Project.open(folder)
    assert sorted(names(project)) == expected
    assert project.choices == {"by 1": "week15", "by 11": "week25"}
    check_whole(project)
