import pytest


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_projects(tmp_path_factory):
    """No test, and no server that one starts, may list or write the real ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERRDASH_PROJECTS_DIR", str(tmp_path_factory.mktemp("projects")))
        patch.delenv("ERRDASH_PROJECTS", raising=False)
        patch.delenv("ERRDASH_PROJECTS_MB", raising=False)
        yield
