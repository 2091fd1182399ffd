"""From what `Result.rows` is given to a selection: conditions, or a weak spot's `where` as the JSON has it."""

from collections.abc import Sequence
from contextlib import suppress

from errdash.analyses.failures.compute import list_weak_spots
from errdash.analyses.worse.compute import find_worse_slices
from errdash.data.conditions import Condition, Where, describe_filter
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.problems import InputError

AND = " and "


def parse_selection(evaluation: Evaluation, where: str | Sequence[str] | None) -> Where:
    texts = Options(where=where).where or ()
    return tuple(condition for text in texts for condition in _find_weak_spot(evaluation, text) or _split(text))


def _find_weak_spot(evaluation: Evaluation, text: str) -> Where:
    """The `where` of a weak spot or of `worse_in` is for reading: it cuts long names short, and quotes no comma."""
    if "…" not in text and ", " not in text:
        return ()
    with suppress(InputError):
        for spot in list_weak_spots(evaluation.focus.single_rows):
            if describe_filter(spot.where) == text:
                return spot.where
    for rival in evaluation.rivals:
        with suppress(InputError):
            for fall in find_worse_slices(evaluation.baseline, rival):
                if describe_filter(fall.where) == text:
                    return fall.where
    return ()


def _split(text: str) -> Where:
    """Split at each "and" that stands between two conditions, and not within a name or a value."""
    first, *others = text.split(AND)
    parts = [first]
    for other in others:
        is_within_quotes = parts[-1].count('"') % 2 or parts[-1].count("`") % 2
        if _is_condition(parts[-1]) and _is_condition(other) and not is_within_quotes:
            parts.append(other)
        else:
            parts[-1] += AND + other
    return tuple(map(Condition.parse, parts))


def _is_condition(text: str) -> bool:
    try:
        Condition.parse(text)
    except InputError:
        return False
    return True
