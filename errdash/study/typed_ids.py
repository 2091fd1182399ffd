"""Finds the ids that a cell may stand for, after a spreadsheet has read it as a number or changed its case."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array

KEPT_DIGITS = 15  # a spreadsheet turns the further ones into zeros
MOST_COMPARED = 1000  # digit by digit; among more ids a cell is ambiguous anyway
_NUMBER = r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]{1,3})?"
_ESCAPED = re.compile(r"'\s*[-=+@＝＋－＠0-9]")


def unescape(text: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from reading a formula or a number."""
    return text[1:] if _ESCAPED.match(text) else text


def has_leading_zeros(cells: Iterable[str]) -> bool:
    """Return whether a column shows that nothing has read it as numbers."""
    return any(re.match(r"0[0-9]+$|'[0-9]", cell) for cell in cells)


def find_typed_ids(ids: pd.Series, cells: Sequence[str]) -> dict[str, Array]:
    """Return the positions of all ids that each cell may be. Of several, the caller must not guess."""
    if not cells:
        return {}
    texts = ids.astype(TEXT).fillna("").str.strip().reset_index(drop=True)
    plain = {cell: unescape(cell) for cell in cells}
    exact = _group_positions(texts, [*plain, *plain.values()])
    folded = _group_positions(texts.str.lower(), [text.lower() for text in plain.values()])
    numbers = _Numbers(texts) if any(re.fullmatch(_NUMBER, text) for text in plain.values()) else None
    is_intact = has_leading_zeros(cells)
    found = {}
    for cell, text in plain.items():
        found[cell] = exact.get(cell, exact.get(text, folded.get(text.lower(), np.empty(0, np.intp))))
        if numbers is not None and re.fullmatch(_NUMBER, text) and not (is_intact and len(found[cell])):
            found[cell] = np.union1d(found[cell], numbers.find(text))
    return found


def _group_positions(texts: pd.Series, wanted: Sequence[str]) -> dict[str, Array]:
    matching = texts[texts.isin(wanted)]
    return {str(text): matching.index.to_numpy()[places] for text, places in matching.groupby(matching).indices.items()}


class _Numbers:
    """The ids that read as numbers, in order."""

    def __init__(self, texts: pd.Series) -> None:
        numeric = texts[texts.str.fullmatch(_NUMBER)].str.replace(",", ".")
        values = numeric.astype(float).to_numpy()
        order = np.argsort(values)
        self.values, self.positions, self.texts = values[order], numeric.index.to_numpy()[order], numeric.iloc[order]

    def find(self, text: str) -> Array:
        """Return those that a spreadsheet may show in this way: 7 for 007, and 1.23E+17 for all that round to it."""
        number = Decimal(text.replace(",", "."))
        last_place, is_whole = int(number.as_tuple().exponent), number == number.to_integral_value()
        lost_digits = number.adjusted() + 1 - KEPT_DIGITS
        below = above = Decimal(0)
        if "e" in text.lower():
            below = above = Decimal(10) ** max(last_place, lost_digits) / 2
        elif is_whole and lost_digits > 0 and int(number) % 10**lost_digits == 0:  # they were cut, or rounded
            below, above = Decimal(10) ** lost_digits / 2, Decimal(10) ** lost_digits - 1
        start = np.searchsorted(self.values, float(number - below), "left")
        end = np.searchsorted(self.values, float(number + above), "right")
        if end - start > MOST_COMPARED:
            return self.positions[start:end]
        # Floats cannot tell long ids apart.
        is_near = [-below <= Decimal(other) - number <= above for other in self.texts.iloc[start:end]]
        return self.positions[start:end][np.array(is_near, bool)]
