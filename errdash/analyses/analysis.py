"""Analysis: what a folder here tells the pages, the report and the JSON about itself, and how they run it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace

from errdash.data.dataset import require_single_rows
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import InputError, Unavailable
from errdash.render.blocks import Aside, Beside, Block, Charts, Explorer, Folded, Notice, Section, Stamp, Table
from errdash.render.plain_data import Json


@dataclass(frozen=True)
class Analysis:
    """`blocks`, `answer` and `to_json` may raise `Unavailable`. The analysis is then skipped, with that reason."""

    key: str  # for --sections
    title: str
    subtitle: str  # the question that its page answers
    blocks: Callable[[Evaluation], Iterable[Block]]
    _: KW_ONLY
    page: str | None = None  # its page in the dashboard. After the first analysis of a page, each is a further view
    icon: str = ""
    # The question in a stakeholder's words and the sentences that answer it, for the summary.
    summary_question: str = ""
    answer: Callable[[Evaluation], list[str]] = lambda _: []
    # Its keys of a model. They are left out if it raises; `build_or_null` makes one null instead.
    to_json: Callable[[ModelEvaluation], Json] = lambda _: {}
    # What the options ask of it that a model cannot give. The command line stops at that.
    find_problem: Callable[[ModelEvaluation], InputError | None] = lambda _: None
    needs_classes: bool = False
    needs_label: bool = False  # it is about one class, which among many must have been chosen
    # Set it where rounded scores with counts will not do. It then gets an engine's sample,
    # and skips a table of counts.
    needs_single_rows: bool = False
    compares_models: bool = False  # it is about all models at once, and its stamps name none
    is_default: bool = True  # in a report whose sections were not chosen
    is_called_for: Callable[[ModelEvaluation], bool] = lambda _: False  # it is then in such a report all the same
    # The key of an analysis that shows the same for this model. A report that has that one leaves this one out.
    same_as: Callable[[ModelEvaluation], str | None] = lambda _: None

    def applies(self, model: ModelEvaluation) -> bool:
        """Return whether it belongs in the model's navigation, report and text."""
        if self.needs_label:
            return model.has_positive
        return model.has_classes or not self.needs_classes


def blocks_of(analysis: Analysis, evaluation: Evaluation) -> Iterator[Block]:
    """Yield the analysis's blocks with their stamps, or the reason why the file cannot support it."""
    try:
        supplied = _supply_models(analysis, evaluation)
        if (sample := supplied.focus) is not evaluation.focus:
            yield Aside(f"This rests on a sample of {sample.words.count(sample.test_rows.row_count)}.")
        yield from stamp_blocks(evaluation.focus, analysis.blocks(supplied), names_model=not analysis.compares_models)
    except Unavailable as gap:
        yield Notice.of(gap)


def answer_of(analysis: Analysis, evaluation: Evaluation) -> list[str]:
    """Return the sentences that answer the analysis's question; none if the file cannot support it."""
    try:
        return analysis.answer(_supply_models(analysis, evaluation))
    except Unavailable:
        return []


def json_of(analysis: Analysis, model: ModelEvaluation) -> tuple[Json, list[str]]:
    """Return the analysis's keys of a model, and a note with the reason if they are left out."""
    try:
        return analysis.to_json(_supply_rows(analysis, model)), []
    except Unavailable as gap:
        return {}, [f"Left out: {analysis.title}. {gap.message}"]


def _supply_rows(analysis: Analysis, model: ModelEvaluation) -> ModelEvaluation:
    if not analysis.needs_single_rows:
        return model
    require_single_rows(model.single_rows.test_rows, "This")
    return model.single_rows


def _supply_models(analysis: Analysis, evaluation: Evaluation) -> Evaluation:
    if not analysis.needs_single_rows:
        return evaluation
    return replace(
        evaluation,
        focus=_supply_rows(analysis, evaluation.focus),
        baseline=evaluation.baseline.single_rows,
        models=[model.single_rows for model in evaluation.models],
    )


def stamp_blocks(model: ModelEvaluation, blocks: Iterable[Block], *, names_model: bool = True) -> Iterator[Block]:
    """Yield the same blocks, with the model, the filter and the split on each table and figure.

    Blocks that are about several models name none: pass `names_model=False`.
    """
    return apply_stamp(Stamp.of(model, names_model=names_model), blocks)


def apply_stamp(stamp: Stamp, blocks: Iterable[Block]) -> Iterator[Block]:
    without_decision = replace(stamp, decision="")

    def stamp_block(block: Block) -> Block:
        match block:
            case Table():
                return replace(block, stamp=stamp)
            case Explorer() if block.moves_decision:
                return replace(block, charts=[replace(chart, stamp=without_decision) for chart in block.charts])
            case Charts() | Explorer():
                return replace(block, charts=[replace(chart, stamp=stamp) for chart in block.charts])
            case Section():
                return replace(block, blocks=map(stamp_block, block.blocks))
            case Folded():
                return replace(block, blocks=list(map(stamp_block, block.blocks)))
            case Beside():
                left, right = list(map(stamp_block, block.left)), list(map(stamp_block, block.right))
                return replace(block, left=left, right=right)
        return block

    return map(stamp_block, blocks)
