"""Target: the rows that a mark stands for, which a click on it opens."""

from typing import NamedTuple

from errdash.data.conditions import Condition, Where


class Target(NamedTuple):
    """It is all text, since it goes to the browser and comes back with the click."""

    conditions: tuple[str, ...]  # as typed
    model: str = ""  # whose rows they are; empty for the model that the page is about

    @classmethod
    def of(cls, *selection: Condition, model: str = "") -> "Target":
        return cls(tuple(condition.typed for condition in selection), model)

    @property
    def selection(self) -> Where:
        return tuple(map(Condition.parse, self.conditions))
