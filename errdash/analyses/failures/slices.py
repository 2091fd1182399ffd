"""Weak spots: conditions on columns, texts, pictures or clusters under which the model errs more.

They are found on one half of the rows, and confirmed on the other half by a test that counts weights and groups, with
Holm's correction. Only the few that reach the second half count as tried.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from errdash.analyses.failures.candidates import Candidate, SearchRows, drop_redundant, make_mask, rank_candidates
from errdash.analyses.failures.cluster_search import find_telling_words, search_clusters
from errdash.analyses.failures.column_search import search_columns, search_measure
from errdash.analyses.failures.word_search import read_tokens, search_words
from errdash.data import sampling, scores
from errdash.data.cache import cached
from errdash.data.clusters import CLUSTER, find_clusters
from errdash.data.conditions import Where, describe_filter, match_dataset
from errdash.data.content_order import hash_cells
from errdash.data.dataset import Dataset, error_mask, require_single_rows
from errdash.data.derived_columns import PICTURE_MEASURES, measure_picture, name_measure, read_column, split_measure
from errdash.metrics import gaps
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import holm
from errdash.schema import side_columns

SEARCH_ROWS = 500_000
SEARCH_PIXELS = 100_000_000  # the effort to spend on decoding pictures
FEWEST_PICTURES = 200  # however large they are
LEVEL = 0.025


@dataclass(frozen=True)
class Mistakes:
    """What to search in: errors, or the misses or false alarms of one class."""

    kind: str = "errors"
    positive: int = 0

    def mark_rows(self, dataset: Dataset) -> tuple[Array, Array]:
        """Return the masks of the rows on which this mistake is made, and on which it could be."""
        if self.kind == "errors":
            return error_mask(dataset), np.ones(len(dataset), dtype=bool)
        is_positive = dataset.truth == self.positive
        is_flagged = scores.require_predicted(dataset.output) == self.positive
        is_possible = is_positive if self.kind == "misses" else ~is_positive
        return is_possible & (is_positive != is_flagged), is_possible


ERRORS = Mistakes()


@dataclass(frozen=True)
class Slice:
    where: Where
    columns: list[str]  # the file's own: for `length of text`, that is `text`
    rows: int  # on which the mistake could be made
    share_of_errors: float
    error_rate: Estimate
    confirmed_rate: Estimate  # on the rows that played no part in finding it
    p_adjusted: float
    sample_rows: int | None = None  # where only a sample of the pictures was measured; the figures are of those rows
    words: tuple[str, ...] | None = None  # that tell a cluster's texts from the others; None unless it is a cluster

    @property
    def is_cluster(self) -> bool:
        return self.words is not None

    @property
    def name(self) -> str:
        if self.words is None:
            return describe_filter(self.where)
        return f"cluster {self.where[0].value}" + (f" ({', '.join(self.words)})" if self.words else "")


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate that goes on to the held-out rows. The arrays are masks of the dataset's rows."""

    where: Where
    merit: float
    inside: Array
    tested: Array  # the held-out rows that may confirm it
    sample: Array | None = None  # the rows of which `inside` is known, unless that is all


@dataclass(frozen=True, eq=False)
class Search:
    """An event to explain, among the rows where it is possible. The arrays are masks of the dataset's rows."""

    dataset: Dataset
    event: Array
    possible: Array
    least_rate: float = 0  # of the event, in a slice that is worth trying

    @cached_property
    def held_out(self) -> Array:
        return sampling.assign_folds(self.dataset, 2) == 1

    @cached_property
    def rows(self) -> SearchRows:
        """Those in which the side columns are searched."""
        index = np.flatnonzero(self.possible & ~self.held_out)
        return self.take(sampling.sample_at_most(self.dataset, index, SEARCH_ROWS))

    def take(self, index: Array) -> SearchRows:
        return SearchRows.of(self.dataset, self.event, index, self.least_rate)


@cached
def find_weak_spots(dataset: Dataset, mistakes: Mistakes = ERRORS) -> list[Slice]:
    """Return the confirmed slices, worst first."""
    return find_slices(dataset, *mistakes.mark_rows(dataset))


@cached
def measure_overall_rate(dataset: Dataset, mistakes: Mistakes) -> float | None:
    return dataset.sampling.share(*mistakes.mark_rows(dataset)).value


def find_slices(dataset: Dataset, event: Array, possible: Array) -> list[Slice]:
    """Return the confirmed slices in which any event is more common, among the rows where it is possible."""
    if not side_columns.list_searched(dataset):
        return []
    require_single_rows(dataset, "The search for weak spots")
    event = event & possible
    columns, contents = side_columns.list_usable(dataset), side_columns.list_contents(dataset)
    search = Search(dataset, event, possible)
    trials = list_trials(search, columns, contents)
    if dataset.embedding is None or CLUSTER in dataset.table:  # the file's own column of that name comes first
        return confirm_trials(dataset, event, possible, trials)
    spots = confirm_trials(dataset, event, possible, _add_clusters(search, trials))
    return [_name_cluster(dataset, spot) if spot.where[0].column == CLUSTER else spot for spot in spots]


def confirm_trials(dataset: Dataset, event: Array, possible: Array, trials: list[Trial]) -> list[Slice]:
    """Return the slices in which the event is more common on the held-out rows too, worst first."""
    share, total = dataset.sampling.share, dataset.sampling.total
    slices = []
    for trial, p in zip(trials, holm([_test_trial(dataset, event, trial) for trial in trials]), strict=True):
        if p >= LEVEL:
            continue
        inside, known = trial.inside & possible, possible if trial.sample is None else possible & trial.sample
        rate = share(event & inside, inside)
        if (rate.value or 0) <= total(event & known) / total(known):
            continue  # the copies of texts, which the test leaves out, outweigh it
        columns = [split_measure(condition.column, dataset.table.columns)[1] for condition in trial.where]
        spot = Slice(
            trial.where,
            columns=list(dict.fromkeys(columns)),
            rows=int(np.count_nonzero(inside)),
            share_of_errors=total(event & inside) / total(event & known),
            error_rate=rate,
            confirmed_rate=share(event & inside & trial.tested, inside & trial.tested),
            p_adjusted=p,
            sample_rows=None if trial.sample is None else int(np.count_nonzero(known)),
        )
        slices.append(spot)
    return sorted(slices, key=lambda spot: -(spot.error_rate.value or 0))


def _test_trial(dataset: Dataset, event: Array, trial: Trial) -> float:
    unseen = np.flatnonzero(trial.tested)
    if not len(unseen):
        return 1.0
    _, gap = gaps.compare_with_rest(event[unseen], trial.inside[unseen].view(np.int8), 2, dataset.sampling.take(unseen))
    return gap.p if gap and gap.inside > gap.rest else 1.0


def list_trials(search: Search, columns: list[str], contents: list[str]) -> list[Trial]:
    """Return one shortlist for these side columns, texts and pictures. It depends on no event in the held-out rows."""
    dataset, rows = search.dataset, search.rows
    if not rows.can_tell:
        return []
    candidates = search_columns(dataset, columns, rows)
    trials = _make_trials(dataset, drop_redundant(candidates, rows), search.possible & search.held_out)
    for column in contents:
        if column not in dataset.media:
            trials += _search_text(search, column)
    if contents:
        trials = _merge_trials(sorted(trials, key=lambda trial: -trial.merit), rows)
    for column in contents:
        if column in dataset.media:
            trials = _add_pictures(search, column, trials)
    return trials


def _make_trials(dataset: Dataset, candidates: list[Candidate], tested: Array) -> list[Trial]:
    return [Trial(one.where, one.merit, match_dataset(dataset, one.where), tested) for one in candidates]


def _merge_trials(trials: list[Trial], rows: SearchRows) -> list[Trial]:
    """Drop those that the ones before them repeat or explain."""
    candidates = {Candidate(one.where, one.merit, partial(one.inside.take, rows.index)): one for one in trials}
    return [candidates[candidate] for candidate in drop_redundant(list(candidates), rows)]


def _draw_distinct(dataset: Dataset, column: str, possible: Array) -> Array:
    """Return the position of one row for each different cell, in random order.

    A model errs alike on the copies of a text or picture. If each counted, one hard text would confirm all its words.
    """
    return _drop_copies(dataset, possible & dataset.table[column].notna().to_numpy(), hash_cells(dataset, column))


def _drop_copies(dataset: Dataset, is_offered: Array, hashes: Array) -> Array:
    index = np.flatnonzero(is_offered)
    index = np.random.default_rng(1).permutation(sampling.sample_at_most(dataset, index, len(index)))
    return index[~pd.Index(hashes[index]).duplicated()]


def _search_text(search: Search, column: str) -> list[Trial]:
    dataset, held_out = search.dataset, search.held_out
    distinct = _draw_distinct(dataset, column, search.possible)
    index = distinct[~held_out[distinct]][:SEARCH_ROWS]
    tokens = read_tokens(dataset.table[column], index)
    rows = search.take(index[: tokens.text_count])
    if not rows.can_tell:
        return []
    candidates = search_measure(dataset, name_measure("length", column), rows)
    candidates += search_words(column, tokens, rows, dataset.sampling.take(rows.index).groups)
    tested = held_out & make_mask(distinct, len(dataset))
    return _make_trials(dataset, drop_redundant(rank_candidates(candidates), rows), tested)


def _add_pictures(search: Search, column: str, trials: list[Trial]) -> list[Trial]:
    """Return the trials, and those in the pictures' size and brightness that they do not explain."""
    dataset, possible, held_out = search.dataset, search.possible, search.held_out
    distinct = _draw_distinct(dataset, column, possible)
    measured = distinct[: _count_affordable(dataset, column, distinct)]
    rows = search.take(measured[~held_out[measured]])
    if not rows.can_tell:
        return trials
    names = [name_measure(measure, column) for measure in PICTURE_MEASURES]
    candidates = rank_candidates(one for name in names for one in search_measure(dataset, name, rows))
    is_measured = make_mask(measured, len(dataset))
    sample = None if len(measured) == len(distinct) else is_measured
    known = np.flatnonzero(possible if sample is None else sample)
    added = []
    for candidate in drop_redundant(candidates, rows):
        (condition,) = candidate.where
        inside = make_mask(known[condition.test(read_column(dataset, condition.column, known))], len(dataset))
        added.append(Trial(candidate.where, candidate.merit, inside, held_out & is_measured, sample))
    # The others were chosen on more rows, so this sample is no reason to drop one.
    return trials + [one for one in added if not is_explained(one, trials, rows)]


def _add_clusters(search: Search, trials: list[Trial]) -> list[Trial]:
    """Return the trials and the promising clusters, less those that a better one repeats or explains."""
    dataset, held_out = search.dataset, search.held_out
    clusters = find_clusters(dataset)
    distinct = _drop_copies(dataset, search.possible & (clusters.codes >= 0), clusters.hashes)
    rows = search.take(distinct[~held_out[distinct]][:SEARCH_ROWS])
    if not rows.can_tell:
        return trials
    tested = held_out & make_mask(distinct, len(dataset))
    added = [
        Trial(one.where, one.merit, clusters.codes == clusters.names.index(one.where[0].texts[0]), tested)
        for one in drop_redundant(search_clusters(clusters, rows), rows)
    ]
    if not added:
        return trials
    sampled = [one for one in trials if one.sample is not None]  # they are not known of all the searched rows
    others = [one for one in trials if one.sample is None]
    return _merge_trials(sorted(others + added, key=lambda trial: -trial.merit), search.rows) + sampled


def _name_cluster(dataset: Dataset, spot: Slice) -> Slice:
    """Its words are from the first column of texts that has telling ones."""
    assert dataset.embedding is not None
    clusters, words = find_clusters(dataset), list[str]()
    inside = clusters.codes == clusters.names.index(spot.where[0].texts[0])
    for column in side_columns.list_contents(dataset):
        if column in dataset.texts and not words:
            distinct = _draw_distinct(dataset, column, np.ones(len(dataset), bool))
            words = find_telling_words(dataset, column, distinct, inside)
    return replace(spot, columns=[dataset.embedding.name], words=tuple(words))


def is_explained(trial: Trial, others: list[Trial], rows: SearchRows) -> bool:
    return any(len(_merge_trials([other, trial], rows)) == 1 for other in others)


def _count_affordable(dataset: Dataset, column: str, index: Array) -> int:
    """Measure the pictures at these positions in turn until the effort is spent, and return how many that took."""
    effort = 0
    for done, cell in enumerate(dataset.table[column].iloc[index]):
        if effort >= SEARCH_PIXELS and done >= FEWEST_PICTURES:
            return done
        effort += measure_picture(dataset.media[column], cell).effort
    return len(index)
