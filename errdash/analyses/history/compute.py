"""Every version's figures under the options in force. This alone reads the versions that are not in view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakKeyDictionary

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.dots import list_metrics, measure_alike
from errdash.data.cache import Cache, freeze
from errdash.data.conditions import Where
from errdash.evaluation import versions
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.narrowing import narrow_focus
from errdash.evaluation.pairing import pair_rows
from errdash.metrics.estimate import Estimate
from errdash.options import GATES, REPORT, WORDS, names_in
from errdash.problems import InputError
from errdash.render.plain_data import Json
from errdash.study.history import History, Version

CACHE_BYTES = 4 << 20
WITHOUT_EFFECT = ("model", "baseline", "by", "weak_spots_in", *names_in(GATES, WORDS, REPORT))

Progress = Callable[[int, int], object]  # the versions that are done, and how many there are

# By the cache of the model in focus: they go with its rows, but its large results cannot push them out.
_CACHES: WeakKeyDictionary[Cache, Cache] = WeakKeyDictionary()


@dataclass(frozen=True)
class Figures:
    """Of one version, on all its test rows or on those of a named filter."""

    rows: int | None = None
    estimates: Mapping[str, Estimate] = field(default_factory=dict)  # by metric
    reason: str | None = None  # why there are none

    def get(self, metric: Metric) -> Estimate:
        return self.estimates.get(metric.key, Estimate(None, reason=self.reason))


@dataclass(frozen=True)
class Record:
    """All that is kept of a version once it has been read."""

    overall: Figures
    filtered: Mapping[str, Figures]  # by the filter's name
    model: str | None = None  # the one that was judged
    has_same_rows: bool | None = None  # as the model in focus. Counts and gaps do not say
    has_taken_labels: bool = False  # of the newer one of the compared pair


def follow_versions(evaluation: Evaluation, progress: Progress = lambda *_: None) -> dict[Version, Record]:
    """Return each version's record, oldest first. One version is read at a time, and only its figures are kept."""
    history, focus = evaluation.study.history, evaluation.focus
    if history is None:
        return {}
    metrics = tuple(dict.fromkeys([comparison.ACCURACY, *list_metrics(evaluation)]))
    cache = _CACHES.setdefault(focus.cache, Cache(CACHE_BYTES))
    circumstances = (
        evaluation.options.changed(dict.fromkeys(WITHOUT_EFFECT)),
        focus.test_rows,
        focus.label,
        evaluation.study.verdicts.checksum,  # some may be on rows that only other versions have
        versions.find_newer_model(history, focus.name, evaluation.baseline_name),
        evaluation.baseline_name if _depends_on_baseline(evaluation, history) else None,
        tuple(history.filters.items()),
        tuple(metric.key for metric in metrics),
    )

    shared_key = freeze(circumstances)

    def record(place: int) -> Record:
        progress(place, len(history.versions))
        return _record_version(evaluation, history, place, metrics)

    return {
        version: cache.get((version.name, version.fingerprint, shared_key), partial(record, place))
        for place, version in enumerate(history.versions)
    }


def _depends_on_baseline(evaluation: Evaluation, history: History) -> bool:
    filters = (evaluation.where, *history.filters.values())
    return any(condition.column.startswith("@change") for where in filters for condition in where)


def _record_version(evaluation: Evaluation, history: History, place: int, metrics: Sequence[Metric]) -> Record:
    focus = evaluation.focus
    try:
        about_version = _evaluate_version(evaluation, history, place)
    except InputError as problem:
        gap = Figures(reason=problem.message)
        return Record(gap, dict.fromkeys(history.filters, gap))
    model = about_version.focus
    filtered = {name: _measure_filter(about_version, where, focus, metrics) for name, where in history.filters.items()}
    has_taken_labels = bool(versions.describe_taken_labels(model.file_rows))
    return Record(_measure(model, focus, metrics), filtered, model.name, _has_same_rows(model, focus), has_taken_labels)


def _evaluate_version(evaluation: Evaluation, history: History, place: int) -> Evaluation:
    """It joins the versions in view, and so gets their positive label, their true labels and matched thresholds."""
    focus = evaluation.focus.name
    if versions.find_counterpart(history, evaluation.names, focus, place) is None:
        source = history.versions[place].read()
        if source.question:
            raise InputError(source.question)
        study = replace(evaluation.study, sources=(*evaluation.study.sources, source))
        options = evaluation.options.changed({"model": focus, "baseline": evaluation.baseline_name})
        evaluation = Evaluation.of(study, options)
    name = versions.find_counterpart(history, evaluation.names, focus, place)
    if name in evaluation.left_out:
        raise evaluation.left_out[name]
    model = next((model for model in evaluation.models if model.name == name), None)
    if model is None:
        raise InputError("These options leave it no model of its own.")
    return evaluation.about(model)


def _has_same_rows(model: ModelEvaluation, focus: ModelEvaluation) -> bool | None:
    if model.name == focus.name:
        return True
    if model.test_rows.counts is not None or focus.test_rows.counts is not None:
        return None
    pairing = pair_rows(model.test_rows, focus.test_rows)  # in this order it is cached with the version, and goes
    return pairing.paired and pairing.shared_rows is None


def _measure_filter(evaluation: Evaluation, where: Where, focus: ModelEvaluation, metrics: Sequence[Metric]) -> Figures:
    try:
        return _measure(narrow_focus(evaluation, where), focus.single_rows, metrics)
    except InputError as problem:
        return Figures(reason=problem.message)


def _measure(model: ModelEvaluation, focus: ModelEvaluation, metrics: Sequence[Metric]) -> Figures:
    return Figures(model.test_rows.row_count, {metric.key: measure_alike(model, focus, metric) for metric in metrics})


def to_json(evaluation: Evaluation) -> list[Json] | None:
    if evaluation.study.history is None:
        return None
    metrics = list(dict.fromkeys([comparison.ACCURACY, *list_metrics(evaluation)]))

    def write_figures(figures: Figures) -> Json:
        estimates = {metric.key: figures.get(metric).to_dict() for metric in metrics}
        return {"rows": figures.rows, **estimates, "reason": figures.reason}

    return [
        {
            "name": version.name,
            "added": version.added.isoformat(),
            "note": version.note,
            "model": record.model,
            **write_figures(record.overall),
            "same_rows": record.has_same_rows,
            "relabelled": record.has_taken_labels,
            "filters": {name: write_figures(figures) for name, figures in record.filtered.items()},
        }
        for version, record in follow_versions(evaluation).items()
    ]
