"""Typical mistakes and the most confident ones. They are rows of the data, so a report has them only when asked."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.analyses.decision.policy_line import describe_band_scope
from errdash.analyses.rows import cards, compute
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array, count_true
from errdash.render.blocks import Block, Column, Table
from errdash.render.cards import Cards
from errdash.wording import count, shortened, whole

MOST_ROWS = 30
MOST_COLUMNS = 10
TYPICAL_PICTURES, TYPICAL_TEXTS = 6, 3  # as many as fill one line of cards
LONGEST_TYPICAL_TEXT = 400


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    if typical := build_typical_mistakes(model):
        yield typical
    is_wrong = compute.find_mistakes(model)
    index = compute.order_rows(model, is_wrong, MOST_ROWS)
    total = f"{count_true(is_wrong, None):,}{describe_band_scope(model)}"
    yield Table("Mistakes", _build_columns(model, index), f"{len(index):,} of {total}, the most confident first.")


def count_in_line(model: ModelEvaluation) -> int:
    rows = model.test_rows
    has_only_pictures = not rows.texts and all(media.kind == "picture" for media in rows.media.values())
    return TYPICAL_PICTURES if has_only_pictures else TYPICAL_TEXTS


def build_typical_mistakes(model: ModelEvaluation) -> Cards | None:
    """Return None unless there are mistakes with a text, a picture or a sound to show."""
    if not (cards.has_content(model) and model.decisions.has_labels):
        return None
    model = model.single_rows
    index = compute.choose_typical_mistakes(model, count_in_line(model))
    if not len(index):
        return None
    caption = "These are typical of its mistakes"
    caption += ", taken from its commonest confusions." if model.has_classes else "."
    shown = cards.build_cards(model, index, longest=LONGEST_TYPICAL_TEXT)
    return Cards("Typical mistakes", _build_columns(model, index), caption, cards=shown)


def describe_matches(model: ModelEvaluation, is_kept: Array) -> str:
    """Return how many of a model's single rows are kept, and how many of those are wrong."""
    sample, words = model.single_rows, model.words
    sampling = sample.test_rows.sampling
    rows, cases = count_true(is_kept, sampling.counts), sampling.total(is_kept)
    text = words.count(rows) if cases == rows else f"{count(rows, 'row')} ({whole(cases)} when weighted)"
    if model.sample is not None:
        text += f" in a uniform sample of {sample.test_rows.row_count:,}"
    wrong = count_true(is_kept & compute.find_mistakes(sample), sampling.counts) if model.decisions.has_labels else 0
    return f"{text}, {wrong:,} of them wrong" if 0 < wrong < rows else text


def describe_order(model: ModelEvaluation, is_kept: Array, sorting: compute.Sorting | None) -> str:
    if sorting is not None:
        return f"by {shortened(sorting.column)}, {'descending' if sorting.is_descending else 'ascending'}"
    if not model.decisions.has_labels or model.decisions.in_band()[is_kept].all():
        return "the highest scores first"
    has_mistakes = (is_kept & compute.find_mistakes(model)).any()
    if model.policy.error_score is None:
        return "mistakes first" if has_mistakes else "in the file's order"
    return "the most confident mistakes first" if has_mistakes else "the most confident first"


def _build_columns(model: ModelEvaluation, index: Array) -> list[Column]:
    shown = compute.tabulate_rows(model, index, MOST_COLUMNS)
    return [Column(name, [_format_cell(value) for value in shown[name].tolist()]) for name in shown]


def _format_cell(value: object) -> str | None:
    if value is None or value != value:
        return None
    return f"{value:.6g}" if isinstance(value, float) else shortened(str(value), 120)


ANALYSIS = Analysis(
    "rows",
    "The most confident mistakes",
    "Which rows went wrong?",
    blocks,
    summary_question="What do its mistakes look like?",
    needs_single_rows=True,
    is_default=False,
)
