"""Weekly versions of one model, and ways to look at what a project left on the disk."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.projects.project import Project
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.load import load_bytes


def week(number, rows=200):
    """The same rows every week, with other scores."""
    truth = np.arange(rows) % 3 == 0
    noise = np.random.default_rng(number).normal(0, 1, rows)
    score = (1 / (1 + np.exp(1 - 2 * truth - noise))).round(4)
    site = np.array(["north", "south"])[np.arange(rows) % 2]
    return pd.DataFrame({"id": [f"r{row}" for row in range(rows)], "y_true": truth * 1, "score": score, "site": site})


def write_week(folder, number, name=None, change=lambda frame: frame):
    path = folder / (name or f"week{number}.csv")
    change(week(number)).to_csv(path, index=False)
    return path


def sent(frame, name):
    """Return an upload as a browser's is: with its bytes, and without a folder."""
    content = frame.to_csv(index=False).encode()
    return replace(load_bytes(content, name), original=content)


def start(folder, *weeks):
    sources = tuple(Source.read(sent(week(number), f"week{number}.csv"), Roles()) for number in weeks)
    return Project.create(folder, Study(sources))


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(project):
    return [version.name for version in project.versions]
