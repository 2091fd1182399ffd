"""A result as a notebook shows it: the Overview's sentences and tiles, and the comparison's verdict."""

from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.overview import present as overview
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.render import markup
from errdash.render.blocks import Lead, Tiles, flattened
from errdash.report import summary


def html(evaluation: Evaluation, failed_gates: list[str], cautions: list[str]) -> str:
    model, is_compared = evaluation.focus, len(evaluation.models) > 1
    blocks = list(flattened(overview.blocks(evaluation)))
    return (
        markup.templates()
        .get_template("card.html")
        .render(
            name=model.name,
            rows=model.test_rows.row_count,
            decision=describe_policy(model, names_model=is_compared).text,
            warnings=[
                *failed_gates,
                *(
                    f"{one.name}: " * is_compared + doubt.text
                    for one in evaluation.models
                    for doubt in notes.doubts(one)
                ),
                *filter(None, [summary.describe_filter(evaluation)]),
            ],
            leads=[block for block in blocks if isinstance(block, Lead)],
            tiles=[tile for block in blocks if isinstance(block, Tiles) for tile in block.items],
            verdicts=comparison.answer(evaluation),
            models=comparison.models_table(evaluation.models) if is_compared else None,
            notes=cautions,
        )
    )
