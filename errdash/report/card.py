"""A result as a notebook shows it: the Overview's sentences and tiles, and the comparison's verdict."""

from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.report import summary
from errdash.topics import comparison, decision, markup, overview
from errdash.topics.blocks import Lead, Tiles, flattened


def html(evaluation: Evaluation, failed_gates: list[str], cautions: list[str]) -> str:
    model, is_compared = evaluation.focus, len(evaluation.models) > 1
    blocks = list(flattened(overview.blocks(evaluation)))
    return (
        markup.templates()
        .get_template("card.html")
        .render(
            name=model.name,
            rows=model.test_rows.row_count,
            decision=decision.in_force(model, is_compared),
            warnings=[
                *failed_gates,
                *(
                    f"{one.name}: " * is_compared + doubt.text
                    for one in evaluation.models
                    for doubt in notes.doubts(one)
                ),
                *filter(None, [summary.narrowing(evaluation)]),
            ],
            leads=[block for block in blocks if isinstance(block, Lead)],
            tiles=[tile for block in blocks if isinstance(block, Tiles) for tile in block.items],
            verdicts=comparison.answer(evaluation),
            models=comparison.models_table(evaluation.models) if is_compared else None,
            notes=cautions,
        )
    )
