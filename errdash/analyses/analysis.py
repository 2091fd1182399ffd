"""Analysis: what a folder here tells the pages, the report and the JSON about itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace

from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import InputError
from errdash.render.blocks import Beside, Block, Charts, Explorer, Folded, Section, Table
from errdash.render.plain_data import Json


@dataclass(frozen=True)
class Analysis:
    key: str  # for --sections
    title: str
    question: str
    blocks: Callable[[Evaluation], Iterable[Block]]
    _: KW_ONLY
    page: str | None = None  # the file in pages/ that shows it. The first analysis of a page gives it its title
    icon: str = ""
    # The question in a stakeholder's words and the sentences that answer it, for the summary.
    asked: str = ""
    answer: Callable[[Evaluation], list[str]] = lambda _: []
    to_json: Callable[[ModelEvaluation], Json] = lambda _: {}  # its keys of a model
    # What the options ask of it that a model cannot give. The command line stops at that.
    find_problem: Callable[[ModelEvaluation], InputError | None] = lambda _: None
    needs_classes: bool = False
    is_default: bool = True  # in a report whose sections were not chosen

    def applies(self, model: ModelEvaluation) -> bool:
        """One that does not is left out of the navigation, the report and the text."""
        return model.has_classes or not self.needs_classes


def blocks_of(topic: Analysis, evaluation: Evaluation) -> Iterable[Block]:
    blocks = topic.blocks(evaluation)
    return blocks if topic.key == "comparison" else stamp_blocks(evaluation.focus, blocks)


def stamp_blocks(model: ModelEvaluation, blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks, with the name on each table and figure."""
    for block in blocks:
        match block:
            case Table():
                yield replace(block, model=model.name)
            case Charts() | Explorer():
                charts = [
                    replace(one, figure=one.figure and one.figure | {"model": model.name}) for one in block.charts
                ]
                yield replace(block, charts=charts)
            case Section():
                yield replace(block, blocks=stamp_blocks(model, block.blocks))
            case Folded():
                yield replace(block, blocks=list(stamp_blocks(model, block.blocks)))
            case Beside():
                yield replace(
                    block, left=list(stamp_blocks(model, block.left)), right=list(stamp_blocks(model, block.right))
                )
            case _:
                yield block
