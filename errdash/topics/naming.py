"""Whose figures and tables these are. A page says so once; what is saved or copied from it must say so itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from errdash.evaluation.evaluation import Evaluation
from errdash.topics.blocks import Beside, Block, Charts, Explorer, Folded, Section, Table, Topic


def blocks_of(topic: Topic, evaluation: Evaluation) -> Iterable[Block]:
    blocks = topic.blocks(evaluation)
    return blocks if topic.key == "comparison" else about(evaluation.focus.name, blocks)


def about(model: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks, with the name on each table and figure."""
    for block in blocks:
        match block:
            case Table():
                yield replace(block, model=model)
            case Charts() | Explorer():
                charts = [replace(one, figure=one.figure and one.figure | {"model": model}) for one in block.charts]
                yield replace(block, charts=charts)
            case Section():
                yield replace(block, blocks=about(model, block.blocks))
            case Folded():
                yield replace(block, blocks=list(about(model, block.blocks)))
            case Beside():
                yield replace(block, left=list(about(model, block.left)), right=list(about(model, block.right)))
            case _:
                yield block
