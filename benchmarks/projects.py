"""A long history must cost little: opening a project on its newest version, and reading all of its versions."""

import gc
import tempfile
import time
import weakref
from pathlib import Path

import errdash
from benchmarks.common import predictions, report, write_csv
from errdash.projects import memory
from errdash.projects.project import Project
from errdash.schema.assignment import Roles
from errdash.study.study import Source
from errdash.tables.load import load_path

ROWS, MANY, REPEATS = 100_000, 50, 5


def make_project(folder: Path, versions: int) -> Project:
    project = Project.at(folder / str(versions))
    truth = predictions(ROWS)["y_true"]
    for seed in range(MANY - versions, MANY):  # both projects end on the same two files
        frame = predictions(ROWS, seed)
        frame = frame.assign(y_true=truth, y_pred=truth ^ frame["y_true"] ^ frame["y_pred"])
        upload = load_path(write_csv(frame, folder / f"week-{seed}.csv"))
        if project.exists:
            project.add_version(upload)
        else:
            project.add_sources([Source.read(upload, Roles())])
    return project


def time_opening(project: Project) -> float:
    """Return the CPU seconds from nothing in memory to the newest version's accuracy."""
    memory.release(project.folder)
    gc.collect()
    start = time.process_time()
    assert errdash.evaluate(project=project.folder).metrics["accuracy"].value is not None
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        few, many = make_project(Path(name), 2), make_project(Path(name), MANY)
        rounds = [(time_opening(few), time_opening(many)) for _ in range(REPEATS)]
        short, long = map(min, zip(*rounds, strict=True))
        what = f"Opening {MANY} versions of {ROWS:,} rows, over opening 2"
        report(what, long / short, "<= 2", f"{long:.2f} s and {short:.2f} s")

        history = many.read_study().history
        assert history is not None
        read = [weakref.ref(version.read()) for version in history.versions]
        gc.collect()
        held = [source for reference in read if (source := reference()) is not None]
        megabytes = sum(source.nbytes + source.upload.nbytes for source in held) / 2**20
        limit = f"<= {memory.RECENT_BYTES >> 20}"
        report("MB that stay in memory after all were read", megabytes, limit, f"{len(held)} versions")


if __name__ == "__main__":
    main()
