import pytest

from errdash.projects import library
from errdash.ui import choices
from errdash.ui.access import HOST, Host
from errdash.ui.store import STORE
from tests.support.data import study_of
from tests.support.projects import call, click, drop, go, restart, visit, weekly


@pytest.fixture
def stored():
    handles = []
    yield lambda source, **roles: handles.append(STORE.put(study_of(source, **roles))) or handles[-1]
    for handle in handles:
        STORE.forget(handle)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The folder of this machine's projects, on a shared server that has just started."""
    monkeypatch.setenv("ERRDASH_PROJECTS_DIR", str(tmp_path / "projects"))
    for name, value in vars(Host()).items():
        monkeypatch.setattr(HOST, name, value)
    restart()
    yield tmp_path / "projects"
    restart()


@pytest.fixture
def maker(folder):
    """The tab of the visitor who has just kept three weeks as a project."""
    app = drop(visit(), {f"week{week}.csv": weekly(week) for week in (1, 2, 3)})
    call(app, lambda: choices.update(model="week3"))
    go(app, "data").text_input("project-name").set_value("Fraud")
    return click(app, "keep")


@pytest.fixture
def project(maker):
    (kept,) = library.list_projects()
    return kept
