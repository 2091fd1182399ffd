"""What the Labels page opens with: how many labels look wrong, and which classes get mixed up."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.suspects import find_suspects
from errdash.render.blocks import Block, Control, Lead


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    suspects = find_suspects(evaluation)
    yield Lead(f"The model contradicts {len(suspects):,} labels. Check the first {suspects.stop:,}.")
    yield Control("queue")
    yield Control("sample")


ANALYSIS = Analysis(
    "labels", "Labels", "Are the labels right?", blocks, page="labels", icon="fact_check", is_default=False
)
