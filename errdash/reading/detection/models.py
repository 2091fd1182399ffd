"""Pairs predicted labels with scores: one model, or several side by side."""

from dataclasses import replace

import numpy as np

from errdash.reading import limits
from errdash.reading.checks import listed, quoted
from errdash.reading.class_names import ClassFinder, classes_of_columns
from errdash.reading.detection.search import Search
from errdash.reading.detection.sources import Source, Tag, find_sources, tag_of
from errdash.reading.detection.truth import SAME_CLASSES, named_predictions
from errdash.reading.formats.numbers import is_missing
from errdash.reading.labels import key, polarity
from errdash.reading.measures import auc, in_unit_range, rank_correlation, softmax
from errdash.reading.names import suggests_outcome, suggests_sureness, suggests_wrongness, words
from errdash.reading.roles import CHOOSE_PREDICTION, CHOOSE_SCORES, Roles

_LONE_PREFERENCE = ("probability", "logit", "decision", "prediction", "confidence", "score")


def find_models(search: Search) -> None:
    given = search.roles
    if len(given.score) > 1:
        return
    predictions = {(): given.pred} if given.pred else _by_tag(search, _prediction_columns(search))
    classes = _classes(search, list(predictions.values()))
    if given.score_columns:
        tag = tag_of(search, given.score_columns[0])
        mine = [column for own, column in predictions.items() if not own or set(own) <= set(tag)]
        # A score that the user picked may be a rival to the model whose labels the file holds.
        if not mine and not given.score:
            mine = list(predictions.values()) or _unnamed_predictions(search, alone=False)
        if mine and (given.pred or not given.score or _belongs(search, given.score[0], mine[-1])):
            search.assign(pred=mine[-1])
        return

    sources = find_sources(search, classes, list(predictions.values()))
    if not predictions and not any(source.role != "lone" for source in sources):
        unnamed = [
            c for c in _unnamed_predictions(search, alone=not sources) if all(c not in s.columns for s in sources)
        ]
        predictions = {(column,) if len(unnamed) > 1 else (): column for column in unnamed}
        if unnamed:
            search.say("info", f"Took {listed(unnamed)} for predicted labels.", f"If not: {CHOOSE_PREDICTION}.")
    sources = _credible(search, sources, predictions) or _unnamed_scores(search, classes, predictions)
    models = _paired(search, predictions, sources, classes)
    if not models:
        raise search.question(
            f"Found no predictions or scores among {listed(search.values.sheet.columns, 20)}. "
            f"{CHOOSE_PREDICTION}. Or: {CHOOSE_SCORES}."
        )
    _assign(search, models[:1] if given.pred else models)


def _prediction_columns(search: Search) -> list[str]:
    truth = search.roles.truth
    named = named_predictions(search)
    if truth is None or search.is_block(truth):
        return [column for column in named if not search.name(column).rest]
    binary = len(search.values.labels(truth).keys) <= 2
    fitting = [
        column for column in named if search.overlap(column, truth) >= SAME_CLASSES or _is_within(search, column, truth)
    ]
    plain = [
        column
        for column in named
        if not tag_of(search, column)
        # Whole numbers from 0 to 100 against two classes are a score.
        and not (binary and search.is_number(column) and len(search.values.sample_labels(column).names) > 5)
    ]
    if fitting or plain:
        return fitting + (
            [] if any(not tag_of(search, column) for column in fitting) or len(fitting) > 1 else plain[:1]
        )
    # Beside a column that is surely the truth, a plain `label` or `class` is what the model said.
    return [
        column
        for column in search.free_outputs()
        if search.name(column).kinds - {"filler"} == {"label"}
        and search.is_label(column)
        and (
            not search.name(column).rest
            or any(search.name(c).rest == search.name(column).rest and search.name(c).is_score for c in search.free())
        )
        and (search.overlap(column, truth) >= SAME_CLASSES or _beside_score(search, column))
        and not (
            words(truth)[:1] == words(column)[:1]
            and not search.from_truth_file
            and search.are_recodings([truth, column])
        )
        and not any(search.is_block(c) and search.name(c).is_output for c in search.free())
    ]


def _beside_score(search: Search, column: str) -> bool:
    """A pipeline's `label` and `score`, whose labels may be spelled unlike the truth's."""
    scores = [c for c in search.free_outputs() if words(c)[-1:] == ("score",) and search.is_number(c)]
    confident = any(
        in_unit_range(score := search.values.sample_matrix([c])) and np.nanmedian(score) >= 0.5 for c in scores
    )
    return words(column)[-1] == "label" and confident


def _is_within(search: Search, column: str, truth: str) -> bool:
    return search.values.sample_labels(column).keys <= search.values.labels(truth).keys


def _by_tag(search: Search, columns: list[str]) -> dict[Tag, str]:
    tagged: dict[Tag, list[str]] = {}
    for column in columns:
        tagged.setdefault(tag_of(search, column), []).append(column)
    for alike in tagged.values():
        if len(alike) > 1 and not search.are_recodings(alike):
            raise search.question(f"{listed(alike)} could each be the predicted label. {CHOOSE_PREDICTION}.")
    return {tag: alike[0] for tag, alike in tagged.items()}


def _classes(search: Search, predictions: list[str]) -> list[str]:
    truth = search.roles.truth_columns
    if len(truth) > 1:
        return classes_of_columns(truth, [])
    if block := search.values.sheet.blocks.get(truth[0]):
        return list(block.labels or map(str, range(block.values.shape[-1])))
    labels = search.values.labels(truth[0])
    names = list(labels.names)
    for column in predictions:
        predicted = search.values.labels(column)
        if labels.keys & predicted.keys:
            names += predicted.names
    distinct = {key(name): name for name in names}
    scored = {key(word) for column in search.free_outputs() for word in words(column)[-1:]}
    return [name for folded, name in distinct.items() if not is_missing(name) or folded in scored or name == "None"]


def _unnamed_predictions(search: Search, alone: bool) -> list[str]:
    """Columns with the truth's classes. Where those are 0 and 1, so may any feature's be."""
    truth = search.roles.truth
    if truth is None or search.is_block(truth):
        return []
    free = [column for column in search.free_outputs() if not suggests_outcome(column)]
    only = len(free) == 1 and search.from_truth_file
    alike = [c for c in free if search.is_label(c) and (only or search.overlap(c, truth) >= SAME_CLASSES)]
    labels = search.values.sample_labels(truth)
    if len(labels.names) <= 2 and all(polarity(name) is not None for name in labels.names) or labels.are_indices:
        rest = [column for column in free if column not in alike]
        return (
            alike
            if (alone and not rest)
            or (
                len(alike) == 1
                and all(map(search.is_fractional, rest))
                and len(rest) == 1
                and _belongs(search, rest[0], alike[0])
            )
            else []
        )
    return [c for c in alike if search.from_truth_file or "truth" not in search.name(c).kinds]


def _credible(search: Search, sources: list[Source], predictions: dict[Tag, str]) -> list[Source]:
    """Without features such as credit_score, where the model's own columns are plain to see."""

    def is_sure(source: Source) -> bool:
        if source.role != "lone" or not source.tag or source.tag in predictions:
            return True
        return bool(search.name(source.columns[0]).kinds & {"probability", "logit", "prediction"})

    sure = list(filter(is_sure, sources))
    if sure or not predictions:
        return sure or sources
    return [s for s in sources if any(_belongs(search, s.columns[0], column) for column in predictions.values())][:1]


def _belongs(search: Search, score: str, prediction: str) -> bool:
    """Whether a score can be that of the model which made these predictions."""
    if not search.is_number(score):
        return True
    values = search.values.sample_matrix([score])[:, 0]
    labels = search.values.sample_labels(prediction)
    if not tag_of(search, score) and search.name(score).is_output or "confidence" in search.name(score).kinds:
        return True
    separation = auc(values, labels.codes == 0) if len(labels.names) == 2 else None
    return separation is not None and abs(separation - 0.5) > 0.49


def _unnamed_scores(search: Search, classes: list[str], predictions: dict[Tag, str]) -> list[Source]:
    """Where nothing is named like a score, and scores are all that the other columns can be."""
    free = [c for c in search.free_outputs() if c not in predictions.values() and not suggests_outcome(c)]
    free = [c for c in free if not (predictions and (suggests_wrongness(c) or suggests_sureness(c)))]
    numeric = [column for column in free if search.is_number(column) and search.is_fractional(column)]
    named = [column for column in free if search.name(column).is_score and search.is_number(column)]
    if predictions:
        nameless = [column for column in numeric if column in search.values.sheet.unnamed]
        own = [
            c for c in numeric if search.name(c).is_score and all(_belongs(search, c, p) for p in predictions.values())
        ]
        chosen = own[:1] or (nameless if len(nameless) == 1 else [])
    elif len(named) == 1:
        chosen = named
    elif len(numeric) == len(free) == len(classes) > 2 and set(numeric) <= search.values.sheet.unnamed:
        return [
            Source(
                "probabilities" if in_unit_range(search.values.sample_matrix(numeric)) else "logits", tuple(numeric), ()
            )
        ]
    elif len(numeric) == len(free) and (len(free) == 1 or (free and in_unit_range(search.values.sample_matrix(free)))):
        chosen = numeric if len(classes) <= 2 else []
    else:
        chosen = []
    if chosen:
        level = "info" if len(chosen) == 1 else "warning"
        search.say(
            level,
            f"Took {listed(chosen)} for {'the score' if len(chosen) == 1 else 'the scores of several models'}.",
            f"If not: {CHOOSE_SCORES}.",
        )
    return [Source("lone", (column,), (column,) if len(chosen) > 1 else ()) for column in chosen]


def _paired(search: Search, predictions: dict[Tag, str], sources: list[Source], classes: list[str]) -> list[Roles]:
    tagged: dict[Tag, list[Source]] = {}
    for source in sources:
        tagged.setdefault(source.tag, []).append(source)
    if len(predictions) == 1 and tagged and not predictions.keys() & tagged.keys():
        if len(tagged) == 1 and not all((*predictions, *tagged)) or search.roles.pred:
            predictions = dict(zip(tagged, predictions.values(), strict=False))
    models = []
    for tag in sorted(dict.fromkeys([*predictions, *tagged]), key=bool):
        model = Roles(pred=predictions.get(tag))
        if tag in tagged:
            model = _with_scores(search, model, _best(search, tagged[tag], ClassFinder(classes)), classes)
        if model.pred or model.probabilities or model.logits or len(classes) <= 2 or not models:
            models.append(replace(model, name="_".join(tag) or model.pred or model.score_columns[0]))
    return models


def _best(search: Search, sources: list[Source], finder: ClassFinder) -> Source:
    """The richest form of one model's scores. Logits win only if they are those of the probabilities beside them."""
    by_role = {role: [source for source in sources if source.role == role] for role in ("logits", "probabilities")}
    for alike in by_role.values():
        if len(alike) > 1:
            finding = f"Took {listed(alike[0].columns, 3)} for the class scores, not {listed(alike[1].columns, 3)}."
            search.say("warning", finding, f"If that is wrong: {CHOOSE_SCORES}.")
    if by_role["logits"] and by_role["probabilities"]:
        logits, shares = (search.values.sample_matrix(by_role[role][0].columns) for role in by_role)
        same = logits.shape == shares.shape and np.allclose(softmax(logits), shares, atol=0.006, equal_nan=True)
        return by_role["logits" if same else "probabilities"][0]
    if matrices := by_role["logits"] or by_role["probabilities"]:
        return matrices[0]

    def preference(source: Source) -> tuple[bool, int]:
        kinds = search.name(source.columns[0]).kinds
        rank = next((at for at, kind in enumerate(_LONE_PREFERENCE) if kind in kinds), 0)
        return not search.is_fractional(source.columns[0]), rank

    best, *others = sorted(sources, key=preference)
    for other in others:
        if not search.is_number(best.columns[0]) or not search.is_number(other.columns[0]):
            continue
        first, second = search.values.sample_matrix([*best.columns, *other.columns]).T
        if "logit" in search.name(other.columns[0]).kinds:
            if np.allclose((1 + np.tanh(second / 2)) / 2, first, atol=1e-4, equal_nan=True):
                return other
        elif abs(rank_correlation(first, second)) < 0.99 and "confidence" not in search.name(other.columns[0]).kinds:
            finding = f"Took {quoted(best.columns[0])} for the score, not {quoted(other.columns[0])}."
            search.say("warning", finding, f"If that is wrong: {CHOOSE_SCORES}.")
    return best


def _with_scores(search: Search, model: Roles, source: Source, classes: list[str]) -> Roles:
    if source.role != "lone":
        return (
            replace(model, probabilities=source.columns)
            if source.role == "probabilities"
            else replace(model, logits=source.columns)
        )
    column = source.columns[0]
    name = search.name(column)
    if not search.is_number(column):
        return replace(model, score=(column,))
    values = search.values.sample_matrix([column])[:, 0]
    named_class = ClassFinder(classes).lone_class(column)
    says_top = bool(name.kinds & {"confidence", "top"}) and named_class is None
    percent = (
        bool(name.kinds & {"confidence", "probability"}) and not in_unit_range(values) and in_unit_range(values, 100)
    )
    values = values / 100 if percent else values
    if model.pred is None:
        if says_top and len(classes) <= 2 and np.nanmin(values) >= 0.5:
            search.assign(confidence=column)
            raise search.question(
                f"{quoted(column)} reads as the confidence in a predicted label, but no column holds that label. "
                f"{CHOOSE_PREDICTION}, or say that it is one class's score (--score COL)."
            )
        return replace(model, score=(column,))
    if named_class is not None and not (name.kinds & {"confidence"} and key(named_class).isdecimal() and source.tag):
        return replace(model, score=(column,))
    is_share = in_unit_range(values) and "logit" not in name.kinds
    if len(classes) > 2:
        if not is_share and not (says_top and np.nanmedian(values) <= 1 and np.nanmin(values) >= 0):
            return replace(model, sureness=(column,))
    elif not _is_confidence(search, values, model.pred, says_top):
        return replace(model, score=(column,))
    elif not is_share and not (says_top and np.nanmedian(values) <= 1 and np.nanmin(values) >= 0):
        return replace(model, sureness=(column,))
    if not says_top:
        finding = f"Read {quoted(column)} as the probability of the predicted class."
        search.say("info", finding, "If it is one class's probability, make it the score (--score COL).")
    return replace(model, confidence=column)


def _is_confidence(search: Search, values: np.ndarray, prediction: str, says_top: bool) -> bool:
    """With two classes: one class's score splits the predicted labels at a cut; a confidence is high for both."""
    labels = search.values.sample_labels(prediction)
    known = (labels.codes >= 0) & ~np.isnan(values)
    values, first = values[known], labels.codes[known] == np.argmax(labels.support)
    separation = auc(values, first)
    if not len(values):
        return says_top
    high = in_unit_range(values) and values.min() >= 0.5
    if separation is None:
        return high or (says_top and np.median(values) >= 0.5)
    if high:
        # Rows enough, and a clean split is no accident: a class's probability with a cut above one half.
        return says_top or 0 < separation < 1 or min(first.sum(), (~first).sum()) < 10
    if abs(separation - 0.5) > 0.48:
        return False
    # A cut other than one half leaves some confidences below it, but unfolding them restores the split.
    return says_top or (in_unit_range(values) and auc(np.where(first, values, 1 - values), first) == 1)


def _assign(search: Search, models: list[Roles]) -> None:
    if len(models) > limits.MAX_MODELS:
        raise search.question(f"There seem to be more than the limit of {limits.MAX_MODELS} models. {CHOOSE_SCORES}.")
    first = models[0]
    if len(models) > 1 and all(model.score and not model.pred for model in models):
        search.assign(score=tuple(model.score[0] for model in models))
    else:
        search.assign(
            pred=first.pred,
            probabilities=first.probabilities,
            logits=first.logits,
            confidence=first.confidence,
            score=first.score,
            sureness=search.roles.sureness + first.sureness,
            name=first.name if len(models) > 1 else None,
            others=tuple(models[1:]),
        )
    if len(models) > 1:
        names = search.roles.score if len(search.roles.score) > 1 else [model.name for model in models]
        search.say("info", f"Found {len(models)} models: {listed(names)}.", "To read just one, choose its columns.")
