"""Which true labels are none of the model's classes, as those of out-of-distribution rows are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from errdash.data.dataset import Dataset
from errdash.data.output import SingleScore
from errdash.problems import Check, InputError
from errdash.schema.labels import Labels, find_label, normalize_label, parse_index
from errdash.tables.numbers import is_missing
from errdash.wording import inflect, quote_list, quoted

NO_UNKNOWN = "none"
_UNKNOWN_WORD = re.compile(
    r"((near|far)[ -]?)?ood|oos|out[ -]of[ -](distribution|domain|scope)|<?unk>?|open[ -]?set|outlier"
    r"|(unknown|unseen|novel)( class)?|none of the above|others?"
)
_FEWEST_OTHERS = 20  # rows. "other" is often a class that the model was taught, and a rare one may go unpredicted


def is_unknown_word(label: str) -> bool:
    return label == "-1" or bool(_UNKNOWN_WORD.fullmatch(normalize_label(label)))


def find_unknown_labels(
    wanted: str | None,
    truth: Labels,
    predicted: Collection[str],
    scored: Sequence[str],
    width: int,
    checks: list[Check],
) -> tuple[str, ...]:
    """Return the label that the user named, and those whose words say "unknown" where the model has no such class.

    `scored` are the classes that the score columns are named for, and `width` is the number of those columns, or 0.
    """
    if wanted == NO_UNKNOWN:
        return ()
    own = set(map(normalize_label, (*predicted, *scored)))
    chosen = [] if wanted is None else _find_wanted(wanted, truth, own, checks)
    words = [name for name in truth.names if is_unknown_word(name) and normalize_label(name) not in own]
    classes = [name for name in truth.names if name not in (*chosen, *words, "-100") and not is_missing(name)]
    if len(set(map(normalize_label, classes)) | own) < 2 or _has_spare_column(classes, scored, width):
        return tuple(chosen)
    # Benchmarks of unknown rows write -1 beside a score for each class. Elsewhere it mostly marks a missing label.
    if not width or _is_minus_one_a_class(classes, predicted):
        words = [name for name in words if name != "-1"]
    rare = {key for key in ("other", "others") if not width and truth.rows_by_key[key] < _FEWEST_OTHERS}
    return tuple(dict.fromkeys([*chosen, *(name for name in words if normalize_label(name) not in rare)]))


def _find_wanted(wanted: str, truth: Labels, own: Collection[str], checks: list[Check]) -> list[str]:
    code = find_label(truth.names, wanted)
    if code is None:  # no error, since the option holds for every file, and one to choose on often has no such row
        finding = f"No row has the unknown label {quoted(wanted)}. The truth has {quote_list(truth.sorted_names, 10)}."
        checks.append(Check("warning", finding, "Check its spelling.", "unknown"))
        return []
    if truth.key_per_name[code] in own:
        raise InputError(
            f"The model predicts or scores {quoted(wanted)}, so it is one of its classes. Choose another label.",
            "unknown",
        )
    return [name for name in truth.names if normalize_label(name) == truth.key_per_name[code]]


def _has_spare_column(classes: Sequence[str], scored: Sequence[str], width: int) -> bool:
    """Return whether a score column whose name does not tell could be for a further label."""
    if all(parse_index(name) is not None for name in classes):
        return set(classes) == set(map(str, range(width - 1)))
    return width > len(classes) and set(map(normalize_label, scored)).isdisjoint(map(normalize_label, classes))


def _is_minus_one_a_class(classes: Sequence[str], predicted: Collection[str]) -> bool:
    """It is the other side of a single label, a step on a scale, or what the model calls by another name."""
    is_renamed = set(classes) == {"0", "1"} and sum(not is_missing(name) for name in set(predicted)) == 3
    return len(classes) < 2 or is_renamed or any((parse_index(name) or 0) < 0 for name in classes)


def drop_unknown_classes(model: Dataset) -> Dataset:
    """Return the model as it would be read without its unknown rows, which speak neither for nor against a guess."""
    if not model.unknown_classes:
        return model
    classes, stated = model.known_classes, model.layout.scores
    model = model.take(np.flatnonzero(model.truth < len(classes)))
    by_class = {name: getattr(model.output, name) for name in ("probabilities", "logits", "members")}
    narrowed = {name: values[..., : len(classes)] for name, values in by_class.items() if values is not None}
    output = replace(model.output, classes=classes, **narrowed)
    if stated and stated.is_split_single:
        code, column = classes.index(stated.classes[1]), stated.columns[0]
        if output.probabilities is not None:
            single = SingleScore(column, output.probabilities[:, code], code, "probability", 0.5)
        else:
            single = SingleScore(column, 2 * narrowed["logits"][:, code], code, "logit", 0)
        output = replace(output, probabilities=None, logits=None, single_score=single)
        stated = replace(stated, kind=single.kind, classes=stated.classes[1:], cut=single.cut, is_split_single=False)
    return replace(model, output=output, layout=replace(model.layout, scores=stated, unknown=()))


def report_unknown_labels(labels: Sequence[str], *, has_one_score: bool) -> Check:
    finding = (
        f"{quote_list(labels)} {inflect(labels, 'is', 'are')} none of the model's classes. "
        "Such rows count as errors, and as no class in tables and averages."
    )
    if has_one_score:
        finding += " A threshold on this one score judges only its class against the rest, and they are among the rest."
    doubt = "“-1” marks the rows without a label" if "-1" in labels else "the model should know such rows"
    return Check("info", finding, f"If {doubt}, choose “none” as the unknown label.", "unknown")
