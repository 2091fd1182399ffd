"""Pairs predicted labels with scores: one model, or several side by side."""

from dataclasses import replace

import numpy as np

from errdash.roles.assignment import THE_PREDICTION, THE_SCORES, Roles
from errdash.roles.class_names import classes_of_columns
from errdash.roles.detection.agreement import is_decided_by, ranks_the_truth
from errdash.roles.detection.lone import with_lone_column
from errdash.roles.detection.predicted import find_predictions, top_of_ranking, unnamed_predictions
from errdash.roles.detection.search import Search, Tag
from errdash.roles.detection.sources import Source, find_sources
from errdash.roles.labels import key
from errdash.roles.measures import in_unit_range, rank_correlation, softmax
from errdash.roles.names import suggests_outcome, suggests_variant, words
from errdash.tables import limits
from errdash.tables.checks import quoted_list
from errdash.tables.numbers import is_missing
from errdash.wording import quoted

_LONE_PREFERENCE = ("probability", "logit", "decision", "prediction", "confidence", "score")
_IF_NOT = f"If not, choose {THE_SCORES}."


def find_models(search: Search) -> None:
    given = search.roles
    if len(given.score) > 1:
        return
    predictions = {search.tag(given.pred): given.pred} if given.pred else find_predictions(search)
    if given.score_columns:
        search.assign(pred=given.pred or _prediction_for_given_scores(search, predictions))
        return
    if top := top_of_ranking(search, predictions):
        search.assign(pred=top[0], confidence=top[1])
        finding = f"Read {quoted_list(predictions.values())} as ranked choices, of which the first is the prediction."
        search.say("info", finding, f"If not, choose {THE_PREDICTION}.")
        return
    classes = _classes(search, list(predictions.values()))
    sources = find_sources(search, classes, list(predictions.values()))
    if not predictions and all(source.role == "lone" for source in sources):
        unnamed = unnamed_predictions(search, [source.columns[0] for source in sources])
        predictions = {words(column) if len(unnamed) > 1 else (): column for column in unnamed}
    sources = _credible(search, sources, predictions) or _unnamed_scores(search, classes, predictions)
    models = _paired(search, predictions, sources, classes)
    if not models:
        causes = "".join(f"{check.finding} " for check in search.checks if check.level == "warning")
        raise search.question(
            f"{causes}Found no predictions or scores among {quoted_list(search.values.sheet.columns, 20)}. "
            f"Choose {THE_PREDICTION}, or {THE_SCORES}."
        )
    _assign(search, [model for model in models if model.pred == given.pred] if given.pred else models)


def _prediction_for_given_scores(search: Search, predictions: dict[Tag, str]) -> str | None:
    """The score that a user picks may be a rival to the model whose labels the file holds."""
    columns = search.roles.score_columns
    tag = search.tag(columns[0])
    own = [column for its_tag, column in predictions.items() if its_tag and set(its_tag) <= set(tag)]
    if own:
        return own[0]
    if search.roles.score:
        is_plain = search.name(columns[0]).is_output and not tag
        fitting = (c for c in predictions.values() if is_plain or is_decided_by(search, c, list(columns)))
        return next(fitting, None)
    if len(predictions) > 1 and () not in predictions:
        raise search.question(
            f"{quoted_list(predictions.values())} could each be the predicted label. Choose {THE_PREDICTION}."
        )
    unnamed = unnamed_predictions(search, list(columns)) if search.roles.confidence and not predictions else []
    return predictions.get(()) or next(iter([*predictions.values(), *unnamed]), None)


def _classes(search: Search, predictions: list[str]) -> list[str]:
    truth = search.roles.truth_columns
    if len(truth) > 1:
        return classes_of_columns(truth, [])
    if block := search.values.sheet.blocks.get(truth[0]):
        return list(block.labels or map(str, range(block.values.shape[-1])))
    labels = search.values.labels(truth[0])
    columns = [labels, *(said for said in map(search.values.labels, predictions) if labels.keys & said.keys)]
    distinct = {key(name): name for column in reversed(columns) for name in column.names}
    scored = {key(word) for column in search.free_outputs() for word in words(column)[-1:]}
    both = labels.keys & columns[-1].keys if len(columns) > 1 else frozenset()
    return [
        name
        for folded, name in distinct.items()
        if name != "-100" and (not is_missing(name) or folded in scored or (folded in both and folded == "none"))
    ]


def _credible(search: Search, sources: list[Source], predictions: dict[Tag, str]) -> list[Source]:
    """Without features such as credit_score, where the model's own columns are plain to see."""

    def is_sure(source: Source) -> bool:
        if source.role != "lone" or not source.tag or source.tag in predictions or source.tag[0].isdecimal():
            return True
        return bool(search.name(source.columns[0]).kinds & {"probability", "logit", "prediction"})

    sure = list(filter(is_sure, sources))
    if sure:
        return sure
    if predictions:
        return [source for source in sources if _belongs(search, source.columns[0], predictions)][:1]
    if len(sources) == 1:
        search.say("info", f"Took {quoted(sources[0].columns[0])} for the model's score.", _IF_NOT)
    return sources


def _belongs(search: Search, score: str, predictions: dict[Tag, str]) -> bool:
    if "confidence" in search.name(score).kinds:
        return True
    return any(is_decided_by(search, column, [score]) for column in predictions.values())


def _unnamed_scores(search: Search, classes: list[str], predictions: dict[Tag, str]) -> list[Source]:
    """Where nothing is plainly a score, and scores are all that the other columns can be."""
    nameless = search.values.sheet.unnamed
    free = [c for c in search.free_outputs() if c not in predictions.values()]
    free = [column for column in free if not suggests_outcome(column) and not suggests_variant(column)]
    numeric = [column for column in free if search.is_number(column) and search.is_fractional(column)]
    named = [column for column in free if search.name(column).is_score and search.is_number(column)]
    is_all = len(numeric) == len(free) > 0
    if len(numeric) == len(classes) > 2 and is_all and set(numeric) <= nameless:
        shares = in_unit_range(search.values.sample_matrix(numeric))
        return [Source("probabilities" if shares else "logits", tuple(numeric), ())]
    if predictions:
        chosen = [column for column in named if _belongs(search, column, predictions)][:1]
        chosen = chosen or (numeric if len(numeric) == 1 and numeric[0] in nameless else [])
    elif len(named) == 1:
        chosen = named
    elif is_all and len(classes) <= 2 and (len(free) == 1 or in_unit_range(search.values.sample_matrix(free))):
        chosen = numeric
    elif len(classes) == 2 and all(ranks_the_truth(search, column) for column in numeric):
        chosen = numeric  # beside folds, dates and the like
    else:
        chosen = []
    if len(chosen) == 1:
        search.say(
            "info" if is_all or named or predictions else "warning",
            f"Took {quoted(chosen[0])} for the model's score.",
            _IF_NOT,
        )
    elif chosen:
        search.say("warning", f"Took {quoted_list(chosen)} for the scores of several models.", _IF_NOT)
    return [Source("lone", (column,), (column,) if len(chosen) > 1 else ()) for column in chosen]


def _paired(search: Search, predictions: dict[Tag, str], sources: list[Source], classes: list[str]) -> list[Roles]:
    tagged: dict[Tag, list[Source]] = {}
    for found in sources:
        tagged.setdefault(found.tag, []).append(found)
    if len(predictions) == 1 and tagged and not predictions.keys() & tagged.keys():
        (tag, column), *_ = predictions.items()
        owners = [own for own, alike in tagged.items() if is_decided_by(search, column, list(alike[0].columns))]
        if not owners and len(tagged) == 1 and (not tag or () in tagged or _is_confidence(search, sources[0])):
            owners = list(tagged)
        predictions = {owners[0] if owners else tag: column}
    models: list[Roles] = []
    for tag in sorted(dict.fromkeys([*predictions, *tagged]), key=bool):
        model = Roles(pred=predictions.get(tag))
        source = _richest(search, tagged[tag]) if tag in tagged else None
        if source is not None and source.role == "lone":
            if models and not model.pred and (len(classes) > 2 or _is_confidence(search, source)):
                continue  # no model on its own; it may be offered as a variant
            model = with_lone_column(search, model, source.columns[0], classes)
        elif source is not None:
            model = (
                replace(model, logits=source.columns)
                if source.role == "logits"
                else replace(model, probabilities=source.columns)
            )
        models.append(replace(model, name=_model_name(tag, model)))
    return models


def _model_name(tag: Tag, model: Roles) -> str:
    """svm for pred_svm; the column's own name where the tag is all of it, or says too little."""
    column = model.pred or model.score_columns[0]
    return column if words(column) == tag or all(map(str.isdecimal, tag)) else "_".join(tag)


def _is_confidence(search: Search, source: Source) -> bool:
    return source.role == "lone" and bool(search.name(source.columns[0]).kinds & {"confidence", "top"})


def _richest(search: Search, sources: list[Source]) -> Source:
    """The best form of one model's scores. Logits win only if they are those of the probabilities beside them."""
    logits, shares = ([source for source in sources if source.role == role] for role in ("logits", "probabilities"))
    for alike in (logits, shares):
        if len(alike) > 1:
            finding = (
                f"Took {quoted_list(alike[0].columns, 3)} for the class scores, not {quoted_list(alike[1].columns, 3)}."
            )
            search.say("warning", finding, _IF_NOT)
    if logits and shares:
        raw, given = (search.values.sample_matrix(alike[0].columns) for alike in (logits, shares))
        same = raw.shape == given.shape and np.allclose(softmax(raw), given, atol=0.006, equal_nan=True)
        return logits[0] if same else shares[0]
    return (logits or shares or [_richest_lone(search, sources)])[0]


def _richest_lone(search: Search, sources: list[Source]) -> Source:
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
        elif abs(rank_correlation(first, second)) < 0.99 and not _is_confidence(search, other):
            finding = f"Took {quoted(best.columns[0])} for the score, not {quoted(other.columns[0])}."
            search.say("warning", finding, _IF_NOT)
    return best


def _assign(search: Search, models: list[Roles]) -> None:
    if len(models) > limits.MAX_MODELS:
        raise search.question(
            f"There seem to be more than the limit of {limits.MAX_MODELS} models. Choose {THE_SCORES}."
        )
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
        search.say(
            "info", f"Found {len(models)} models: {quoted_list(names)}.", "To read just one, choose its columns."
        )
