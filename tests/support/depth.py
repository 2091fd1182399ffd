"""Further seeds and worlds of the slow tests. `make thorough` runs them, and `make test` leaves them out."""

import pytest


def some_thorough(cases, is_kept):
    """The parameters of a test, of which only those at a place that `is_kept` always run."""
    return [
        pytest.param(*(case if type(case) is tuple else [case]), marks=() if is_kept(place) else pytest.mark.thorough)
        for place, case in enumerate(cases)
    ]
