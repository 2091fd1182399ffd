import pytest

from errdash.ui.store import STORE
from tests.support.data import study_of


@pytest.fixture
def stored():
    handles = []
    yield lambda source, **roles: handles.append(STORE.put(study_of(source, **roles))) or handles[-1]
    for handle in handles:
        STORE.forget(handle)
