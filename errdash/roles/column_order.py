"""Which class each column of a score matrix stands for, where its name does not simply say."""

from collections.abc import Sequence

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.roles.class_names import classes_of_columns
from errdash.roles.labels import Labels, as_index, by_index, key, natural_order, polarity, without_placeholders
from errdash.tables.checks import quote_list

_LIST_THEM = "If that is wrong, list the classes in their order."


def name_columns(
    given: Sequence[str] | None, best: Array, width: int, truth: Labels, pred: Labels | None, checks: list[Check]
) -> tuple[list[str], Labels, Labels | None]:
    """The columns' classes, and the labels in the same terms. `best` is each row's largest column."""
    if pred is not None:
        truth, pred = without_placeholders(truth, pred.keys), without_placeholders(pred, truth.keys)
    names = None if given is None else classes_of_columns(given, {*truth.names, *(pred.names if pred else ())})
    if names is None:
        names = _order(best, width, truth, pred, checks)
    elif (places := _places(names, truth)) is not None:
        order = _order(places[best], width, truth, pred, checks)
        names = [order[place] for place in places]
    elif pred is not None and not (truth.keys | pred.keys) & set(map(key, names)) and not truth.are_indices:
        # Names that match no label, such as abbreviations: the model's own labels may still show which is which.
        names = _order_shown(best, width, pred, natural_order(truth.names)) or names
    if pred is not None and truth.are_indices and pred.are_indices:
        # One reading for both, judged by the predictions.
        reading = _index_reading(names, pred, best, checks, truth.names)
        return names, _in_terms_of(names, truth, reading), _in_terms_of(names, pred, reading)
    truth = _in_terms_of(names, truth, _index_reading(names, truth, best, checks))
    return names, truth, pred and _in_terms_of(names, pred, _index_reading(names, pred, best, []))


def stated_columns(given: Sequence[str] | None, width: int, classes: Sequence[str]) -> list[str]:
    """The columns' classes where the user lists them: by name if the names tell, else in the listed order."""
    names = [] if given is None else classes_of_columns(given, classes)
    if names and set(names) <= set(classes):
        return names
    if len(classes) != width:
        raise InputError(
            f"The scores have {width} columns, but {len(classes)} classes are listed ({quote_list(classes, 4)}). "
            "List one class a column.",
            "classes",
        )
    numbers = [number for name in names if (number := as_index(name)) is not None]
    places = np.argsort(np.argsort(numbers)) if len(numbers) == width else range(width)
    return [classes[place] for place in places]


def counted_through(
    classes: Sequence[str], truth: Labels, pred: Labels | None, best: Array | None
) -> tuple[Labels, Labels | None]:
    """Whole-number labels as places in the user's list: from 0, or from 1 if only that fits. Listed names stay."""
    listed = frozenset(map(key, classes))
    if pred is not None and not pred.keys & listed:
        pred = without_placeholders(pred, frozenset())
    if pred is not None and listed == set(map(str, range(len(classes)))):
        # The classes are themselves places, as after Spark's StringIndexer, so only the model counts through them.
        counted = by_index(pred, classes)
        is_counted = best is None or _agreement(classes, best, counted) > _agreement(classes, best, pred)
        return truth, counted if is_counted else pred
    counting = [labels for labels in (truth, pred) if labels and labels.are_indices and not labels.keys <= listed]
    numbers = {int(number) for labels in counting for number in labels.keys}
    first = next((first for first in (0, 1) if numbers <= set(range(first, first + len(classes)))), None)
    if first is None:
        raise InputError(
            f"The labels run from {min(numbers)} to {max(numbers)}, but {len(classes)} classes are listed "
            f"({quote_list(classes, 4)}). List every class, in the order of its number.",
            "classes",
        )
    truth = by_index(truth, classes, first) if truth in counting else truth
    return truth, by_index(pred, classes, first) if pred and pred in counting else pred


def _places(names: list[str], truth: Labels) -> Array | None:
    """Where columns are numbered, but not by the labels, the numbers only give their order."""
    numbers = [number for name in names if (number := as_index(name)) is not None]
    if not numbers or sorted(numbers) != list(range(min(numbers), min(numbers) + len(names))):
        return None
    keys = set(map(key, names))
    unmatched = sum(rows for name, rows in zip(truth.names, truth.support, strict=True) if key(name) not in keys)
    shifted = truth.are_indices and len(truth.keys) == len(names) and truth.keys != keys
    return np.array(numbers) - min(numbers) if shifted or unmatched * 2 > len(truth.codes) else None


def _index_reading(
    names: Sequence[str], labels: Labels, best: Array, checks: list[Check], also: Sequence[str] = ()
) -> tuple[list[str], int] | None:
    """For labels that are indices into the columns' names: the order that they count in, and from where."""
    every = {*labels.names, *also}
    if set(map(key, every)) & set(map(key, names)) or _are_two_sides(names, labels) or not labels.are_indices:
        return None
    indices = [index for name in every if (index := as_index(name)) is not None]
    firsts = [first for first in (0, 1) if first <= min(indices) and max(indices) < first + len(names)]
    readings = [(list(order), first) for order in (names, sorted(names)) for first in firsts]
    is_complete = also and firsts and len(set(indices)) == len(names)
    if is_complete and (shown := _order_shown(best, len(names), labels, natural_order(every))):
        by_label = sorted(range(len(names)), key=lambda at: as_index(shown[at]) or 0)
        readings.append(([names[at] for at in by_label], firsts[0]))
    if not readings:
        return None
    agreements = [_agreement(names, best, by_index(labels, *reading)) for reading in readings]
    if len(names) == 2 and len(best) >= 30 and max(agreements) < 0.35:
        raise InputError(
            f"The labels are numbers, and it is not clear which of the scored classes ({quote_list(names)}) is 1. "
            "Write the labels as class names, or list the classes in their order.",
            "classes",
        )
    order, first = readings[_first_good(agreements)]
    finding = f"Read the labels as positions among the score columns, from {first}: {quote_list(order)}."
    checks.append(Check("info", finding, _LIST_THEM, "classes"))
    return order, first


def _are_two_sides(names: Sequence[str], labels: Labels) -> bool:
    return len(names) == 2 and set(map(polarity, names)) == {True, False} and None not in map(polarity, labels.names)


def _in_terms_of(names: Sequence[str], labels: Labels, reading: tuple[list[str], int] | None) -> Labels:
    if reading is not None:
        return by_index(labels, *reading)
    if _are_two_sides(names, labels) and not labels.keys <= set(map(key, names)):
        sides = {polarity(name): name for name in names}
        return labels.renamed([sides[polarity(name)] for name in labels.names])
    if not labels.keys & set(map(key, names)):
        raise InputError(
            f"The labels ({quote_list(natural_order(labels.names), 4)}) match none of the classes that the scores are "
            f"named for ({quote_list(names, 4)}). Name the score columns after the classes, like prob_cat."
        )
    return labels


def _order(best: Array, width: int, truth: Labels, pred: Labels | None, checks: list[Check]) -> list[str]:
    """The classes of columns that have no names."""
    columns = [truth] if pred is None else [truth, pred]
    if pred is not None and truth.are_indices != pred.are_indices:
        columns = [labels for labels in columns if not labels.are_indices]
    stated = {position: name for labels in reversed(columns) for name, position in labels.positions.items()}
    if stated and max(stated) < width:
        counts_from_zero = all(name == str(at) for at, name in stated.items())
        return [stated.get(at, str(at) if counts_from_zero else f"class {at + 1}") for at in range(width)]
    known = natural_order({key(name): name for labels in reversed(columns) for name in labels.names}.values())
    from_zero = [str(at) for at in range(width)]
    orders = _usual_orders(known, width)
    if not orders and truth.are_indices and _agreement(from_zero, best, truth) > min(1.5 / width, 0.6):
        orders.append(from_zero)  # with a label such as -1 for a class that the model does not know
    # The model's own labels show the order; the truth only chooses between counting from 0 and from 1.
    judge = pred if pred is not None and pred in columns else truth
    if judge is pred and (shown := _order_shown(best, width, judge, known)):
        orders.append(shown)
    if not orders:
        raise InputError(
            f"The scores have {width} columns without class names, and the labels have {len(known)} classes "
            f"({quote_list(known, 4)}). Name a column after each class, like prob_cat, or list the classes in order.",
            "classes",
        )
    agreements = [_agreement(order, best, judge) for order in orders]
    # Labels that are the largest column in every row outweigh custom.
    order = orders[agreements.index(1.0) if judge is pred and 1.0 in agreements else _first_good(agreements)]
    if list(map(key, order)) != from_zero:
        confirmed = judge is pred and max(agreements) > 0.9
        reason = "as the predicted labels show" if confirmed else "in sorted order"
        finding = f"Took the score columns for the classes {quote_list(order)}, {reason}."
        checks.append(Check("info" if confirmed or truth.are_indices else "warning", finding, _LIST_THEM, "classes"))
    return order


def _usual_orders(known: list[str], width: int) -> list[list[str]]:
    indices = [index for name in known if (index := as_index(name)) is not None]
    firsts = [first for first in (0, 1) if len(indices) == len(known) and first <= min(indices)]
    counting = [[str(first + at) for at in range(width)] for first in firsts if max(indices) < first + width]
    return counting or ([known] if len(known) == width else [])


def _order_shown(best: Array, width: int, pred: Labels, known: list[str]) -> list[str] | None:
    """The label that goes with each column where it is the largest, if that is nearly always the same one."""
    pairs, rows = np.unique(best.astype(np.int64) * len(pred.names) + pred.codes, return_counts=True)
    commonest = {int(pairs[at]) // len(pred.names): at for at in np.argsort(rows)}
    shown = {column: pred.names[pairs[at] % len(pred.names)] for column, at in commonest.items()}
    consistent = rows[list(commonest.values())].sum() >= 0.95 * len(best)
    placed = set(map(key, shown.values()))
    spare = [name for name in known if key(name) not in placed]
    if not consistent or len(set(shown.values())) < len(shown) or len(shown) + len(spare) > width:
        return None
    if spare and len(shown) + 1 < width:
        return None
    return [shown.get(at, spare[0] if spare else f"class {at}") for at in range(width)]


def _agreement(order: Sequence[str], best: Array, labels: Labels) -> float:
    places = {key(name): at for at, name in enumerate(order)}
    return float(np.mean(labels.spread([places.get(key(name), -1) for name in labels.names], -1, np.int32) == best))


def _first_good(agreements: list[float]) -> int:
    """The most usual reading, unless another agrees far better."""
    return next(at for at, agreement in enumerate(agreements) if agreement >= max(agreements) - 0.3)
