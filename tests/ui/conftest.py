import pytest

from errdash.projects import library
from errdash.schema.assignment import Roles
from errdash.study.study import Study
from errdash.ui.access import HOST, Host
from errdash.ui.files import File
from errdash.ui.store import STORE
from tests.support.data import study_of
from tests.support.projects import MAKER, as_bytes, restart, visit, weekly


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
def project(folder):
    """Three weeks, which the browser MAKER has kept."""
    files = [File.of(f"week{week}.csv", as_bytes(weekly(week))) for week in (1, 2, 3)]
    return library.keep(Study(tuple(file.source({}, Roles()) for file in files)), "Fraud", maker=MAKER)


@pytest.fixture
def maker(project):
    """That browser's tab, on the Data page."""
    return visit(project=project.view_token)
