"""Which class each column of a score matrix stands for, where its name does not simply say."""

from collections.abc import Sequence

import numpy as np

from errdash.predictions import Array
from errdash.problems import InputError
from errdash.reading.checks import Check, listed
from errdash.reading.class_names import classes_of_columns
from errdash.reading.classes import by_index, without_placeholders
from errdash.reading.labels import Labels, as_index, key, natural_order, polarity

_NAME_THEM = "If that is wrong, give each class a column of its own, named like prob_cat."


def name_columns(
    given: Sequence[str] | None, best: Array, width: int, truth: Labels, pred: Labels | None, checks: list[Check]
) -> tuple[list[str], Labels, Labels | None]:
    """The columns' classes, and the labels in the same terms. `best` is each row's largest column."""
    known = {*truth.names, *(pred.names if pred else ())}
    names = None if given is None else _known_spellings(given, known)
    if names is not None:
        heads = Labels(np.arange(width), tuple(names))
        names = list(without_placeholders(heads, truth).names) if truth.are_indices else names
        numbered = [as_index(name) for name in names]
        first = min(number or 0 for number in numbered)
        counts_up = set(numbered) == set(range(first, first + width))
        unmatched = sum(
            rows for n, rows in zip(truth.names, truth.support, strict=True) if key(n) not in map(key, names)
        )
        if not counts_up or unmatched * 20 <= len(best):
            return names, _in_terms_of(names, truth, best, checks), pred and _in_terms_of(names, pred, best, [])
        # Numbers that are not the labels only give the order.
        places = np.array([(number or 0) - first for number in numbered])
        order, truth, pred = name_columns(None, places[best], width, truth, pred, checks)
        return [order[place] for place in places], truth, pred
    order = _order(best, width, truth, pred, checks)
    return order, _in_terms_of(order, truth, best, checks), pred and _in_terms_of(order, pred, best, [])


def _known_spellings(given: Sequence[str], known: set[str]) -> list[str]:
    return list(given) if {*map(key, given)} & {*map(key, known)} else classes_of_columns(given, known)


def _in_terms_of(names: Sequence[str], labels: Labels, best: Array, checks: list[Check]) -> Labels:
    """Labels that are none of the columns' names may be indices into them."""
    if labels.keys & set(map(key, names)):
        return labels
    labels = without_placeholders(labels, Labels(best, tuple(names)))
    sides = {polarity(name): name for name in names}
    if len(names) == 2 and set(sides) == {True, False} and None not in map(polarity, labels.names):
        return labels.renamed([sides[polarity(name)] for name in labels.names])
    indices = [index for name in labels.names if (index := as_index(name)) is not None]
    firsts = [first for first in (0, 1) if indices and first <= min(indices) and max(indices) < first + len(names)]
    if len(indices) < len(labels.names) or not firsts:
        raise InputError(
            f"The labels ({listed(natural_order(labels.names), 4)}) match none of the classes that the scores are "
            f"named for ({listed(names, 4)}). Name the score columns after the classes, like prob_cat."
        )
    readings = [(list(order), first) for order in (names, sorted(names)) for first in firsts]
    order, first = readings[_first_good([_agreement(names, best, by_index(labels, *reading)) for reading in readings])]
    finding = f"Read the labels as positions among the score columns, from {first}: {listed(order)}."
    checks.append(Check("info", finding, "If that is wrong, write the labels as class names."))
    return by_index(labels, order, first)


def _order(best: Array, width: int, truth: Labels, pred: Labels | None, checks: list[Check]) -> list[str]:
    columns = [labels for labels in (truth, pred) if labels is not None]
    if pred is not None and truth.are_indices != pred.are_indices:
        columns = [labels for labels in columns if not labels.are_indices]
    known = natural_order({key(name): name for labels in reversed(columns) for name in labels.names}.values())
    stated = {position: name for labels in columns for name, position in labels.positions.items()}
    if stated and max(stated) < width:
        return [stated.get(at, str(at) if truth.are_indices else f"class {at + 1}") for at in range(width)]

    orders: list[list[str]] = []
    indices = [index for name in known if (index := as_index(name)) is not None]
    from_zero = [str(at) for at in range(width)]
    if len(indices) == len(known):
        orders += [
            [str(first + at) for at in range(width)]
            for first in (0, 1)
            if first <= min(indices) and max(indices) < first + width
        ]
    if len(known) == width and not orders:
        orders.append(known)
    if not orders and len(indices) == len(known) and _agreement(from_zero, best, truth) > 1.5 / width:
        orders.append(from_zero)  # with a label such as -1 for a class that the model does not know
    # The model's own labels show the order; the truth only chooses between counting from 0 and from 1.
    judge = pred if pred is not None and any(pred is labels for labels in columns) else truth
    if judge is pred and (shown := _order_shown(best, width, judge, known)):
        orders.append(shown)
    if not orders:
        raise InputError(
            f"The scores have {width} columns without class names, and the labels have {len(known)} classes "
            f"({listed(known, 4)}). Name a column after each class, like prob_cat, or write the labels as column "
            "numbers from 0."
        )
    agreements = [_agreement(order, best, judge) for order in orders]
    order = orders[_first_good(agreements)]
    if list(map(key, order)) != from_zero:
        confirmed = judge is pred and max(agreements) > 0.9
        reason = "as the predicted labels show" if confirmed else "in sorted order"
        finding = f"Took the score columns for the classes {listed(order)}, {reason}."
        checks.append(Check("info" if confirmed or len(indices) == len(known) else "warning", finding, _NAME_THEM))
    return order


def _order_shown(best: Array, width: int, pred: Labels, known: list[str]) -> list[str] | None:
    """The label that goes with each column where it is the largest, if that is always the same one."""
    pairs = np.unique(best.astype(np.int64) * len(pred.names) + pred.codes)
    shown = {int(pair) // len(pred.names): pred.names[pair % len(pred.names)] for pair in pairs}
    if len(shown) < len(pairs) or len(set(shown.values())) < len(shown) or len(known) > width:
        return None
    spare = [name for name in known if key(name) not in pred.keys]
    if spare and (len(spare) > 1 or len(shown) + 1 < width):
        return None
    return [shown.get(at, spare[0] if spare else f"class {at}") for at in range(width)]


def _agreement(order: Sequence[str], best: Array, labels: Labels) -> float:
    places = {key(name): at for at, name in enumerate(order)}
    return float(np.mean(labels.spread([places.get(key(name), -1) for name in labels.names], -1, np.int32) == best))


def _first_good(agreements: list[float]) -> int:
    """The most usual reading, unless another agrees far better."""
    return next(at for at, agreement in enumerate(agreements) if agreement >= max(agreements) - 0.3)
