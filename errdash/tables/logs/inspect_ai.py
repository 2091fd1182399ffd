"""The logs of inspect_ai: one JSON document, or an .eval archive with a header and a file for each sample."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.logs.figures import (
    Figure,
    Record,
    as_record,
    describe_questions,
    list_records,
    make_sheets,
    parse_number,
)
from errdash.tables.upload import Sheet
from errdash.wording import count, quoted

# As inspect_ai counts them: correct, incorrect, partly correct and no answer.
_CREDITS = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_SAMPLE_FIELDS = ("id", "epoch", "input", "target", "metadata")
_AVERAGES = (None, "mean", "pass_at_1")  # the reducers whose figure is the share of right tries
_SPREAD = re.compile(r"stderr|(^|[/_])(std|var)$")
_RETRY = "Finish it with inspect eval-retry, and load the new log."


def is_log(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("eval"), dict) and "status" in document


def is_archive(names: Collection[str]) -> bool:
    return not {"header.json", "start.json", "_journal/start.json"}.isdisjoint(names)


def read_json(log: Record) -> dict[str, Sheet]:
    return _read_samples(log, list_records(log.get("samples")))


def read_archive(sizes: Mapping[str, int], read_member: Callable[[str], bytes]) -> dict[str, Sheet]:
    """`sizes` has each member's unpacked bytes. A sample that was tried again is written again, and the last counts."""

    def parse_member(name: str) -> Any:
        limits.check_bytes(sizes[name], limits.MAX_JSON_BYTES, "A part of the log")
        return json.loads(read_member(name))

    # The header is written when the run ends.
    header = as_record(parse_member("header.json")) if "header.json" in sizes else {"status": "started"}
    if "reductions.json" in sizes:
        header["reductions"] = parse_member("reductions.json")
    names = sorted(name for name in sizes if re.fullmatch(r"samples/.+\.json", name))
    return _read_samples(header, (as_record(parse_member(name)) for name in names))


def _read_samples(header: Record, whole_samples: Iterable[Record]) -> dict[str, Sheet]:
    """Return one table for each scorer and reducer. Transcripts, most of a log, are dropped as the samples come."""
    _require_success(header)
    samples = [
        {key: sample.get(key) for key in _SAMPLE_FIELDS} | {"values": _get_values(sample)} for sample in whole_samples
    ]
    if not any(sample["values"] for sample in samples):
        raise InputError("The log has no samples that are scored right or wrong. Log the samples, and score them.")
    _require_all_samples(header, len(samples))
    # An archive keeps no order, and its rows should be numbered like those of the same log as JSON.
    samples.sort(key=lambda sample: (str(sample["epoch"]).zfill(20), str(sample["id"]).zfill(20)))
    figures = list(_list_figures(header, samples))
    return make_sheets(figures, _explain_lost_headline(header))


def _require_success(header: Record) -> None:
    """The samples that a run got through before it stopped are no fair sample: the slow and the fatal are missing."""
    if (status := header.get("status", "success")) != "success":
        raise InputError(f"The run did not finish (its status is {quoted(str(status))}), so it has no result. {_RETRY}")
    if header.get("invalidated"):
        raise InputError(f"Some samples of the run were marked invalid, so it has no result. {_RETRY}")


def _require_all_samples(header: Record, logged: int) -> None:
    results = as_record(header.get("results"))
    planned = parse_number(results.get("total_samples")) or 0
    if logged < planned and not results.get("early_stopping"):
        raise InputError(f"The log holds only {logged:,} of the run's {count(planned, 'sample')}. {_RETRY}")


def _get_values(sample: Record) -> Record:
    """Return what each scorer gave. The first version of the format had one scorer, with no name."""
    scores = as_record(sample.get("scores")) or ({"score": sample["score"]} if sample.get("score") else {})
    return {scorer: as_record(score).get("value") for scorer, score in scores.items()}


def _list_scores(header: Record) -> list[Record]:
    """Return the log's totals for each scorer and reducer, the headline's first."""
    results = as_record(header.get("results"))
    scores = list_records(results.get("scores"))
    if not scores and "metrics" in results:  # the first version of the format
        return [{"name": "score", "metrics": results["metrics"]}]
    headline = as_record(results.get("headline"))
    wanted = headline.get("scorer"), headline.get("score"), headline.get("reducer")
    scores.sort(key=lambda score: (score.get("scorer"), score.get("name"), score.get("reducer")) != wanted)
    if scores and (metric := str(headline.get("metric"))) in (metrics := as_record(scores[0].get("metrics"))):
        scores[0] = scores[0] | {"metrics": {metric: metrics[metric]} | metrics}
    return scores


def _get_stated(score: Record) -> float | None:
    """Return a score's first metric that is not its spread."""
    metrics = [metric for name, metric in as_record(score.get("metrics")).items() if not _SPREAD.search(name)]
    return parse_number(as_record(metrics[0]).get("value")) if metrics else None


def _list_figures(header: Record, samples: list[Record]) -> Iterator[Figure]:
    """Yield the figures that the log states, and then the grades that it states nothing about."""
    credits = _read_credits([sample["values"] for sample in samples])
    tries = _describe_samples(samples, "id", "epoch", "input")
    one_each = list({str(sample["id"]): sample for sample in samples}.values())
    questions = _describe_samples(one_each, "id", "input") if len(one_each) < len(samples) else None
    unstated = dict(credits)
    for score in _list_scores(header):
        scorer = str(score.get("scorer") or score.get("name"))
        key = f"{scorer} {score.get('name')}"  # a scorer that gives a record has a score for each of its keys
        name, reducer = key if key in credits else scorer, score.get("reducer")
        ungraded = np.full(len(samples), np.nan)
        if questions is None or reducer in _AVERAGES:
            unstated.pop(name, None)
            yield Figure(name, credits.get(name, ungraded), tries, _get_stated(score))
            continue
        reduced = _read_reduction(header, scorer, reducer, one_each).get(name, ungraded[: len(one_each)])
        # A reducer passes over the tries that failed, which would hide them.
        has_gap = pd.Series(np.isnan(credits.get(name, ungraded))).groupby([str(s["id"]) for s in samples], sort=False)
        reduced = np.where(has_gap.any(), np.nan, reduced)
        stated = None if np.isnan(reduced).any() else _get_stated(score)
        yield Figure(f"{name}, {reducer}", reduced, questions, stated)
    yield from (Figure(name, values, tries) for name, values in unstated.items())


def _explain_lost_headline(header: Record) -> str | None:
    """A log without totals may still say that its epochs are not to be averaged."""
    reducers = as_record(as_record(header.get("eval")).get("config")).get("epochs_reducer")
    if _list_scores(header) or not isinstance(reducers, list) or not reducers or reducers[0] in _AVERAGES:
        return None
    return f"The run reduces its epochs by {quoted(str(reducers[0]))}, but the log holds only the single tries."


def _describe_samples(samples: list[Record], *fields: str) -> pd.DataFrame:
    return describe_questions(samples, [{field: sample[field] for field in fields} for sample in samples], "metadata")


def _read_reduction(header: Record, scorer: str, reducer: Any, samples: list[Record]) -> dict[str, Array]:
    """Return what each sample earned over all its epochs, as the log records it."""
    reductions = header.get("reductions") or as_record(header.get("results")).get("sample_reductions")
    values = {
        str(reduced.get("sample_id")): reduced.get("value")
        for reduction in list_records(reductions)
        if (reduction.get("scorer"), reduction.get("reducer")) == (scorer, reducer)
        for reduced in list_records(reduction.get("samples"))
    }
    return _read_credits([{scorer: values.get(str(sample["id"]))} for sample in samples])


def _read_credits(rows: list[Record]) -> dict[str, Array]:
    """Return what each row earned from each scorer, or from each key of a scorer that gives a record."""
    credits: dict[str, Array] = {}
    for row, values in enumerate(rows):
        for scorer, value in values.items():
            for key, part in value.items() if isinstance(value, dict) and value else [("", value)]:
                name = f"{scorer} {key}".strip()
                if name not in credits:
                    limits.check_shape(len(rows), len(credits) + 1)
                    credits[name] = np.full(len(rows), np.nan)
                credits[name][row] = parse_number(_CREDITS.get(str(part).casefold(), part))
    return credits
