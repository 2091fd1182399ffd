import pytest

from tests.property.cases import draw_case


@pytest.fixture
def case(seed):
    drawn = draw_case(seed)
    print(drawn)  # pytest shows it beside a failure
    return drawn
