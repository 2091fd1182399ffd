"""The signals of right-or-wrong files: which way each points, and how well each serves each model."""

import re
from collections.abc import Sequence

from errdash.data.variants import Variant
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.figures import style
from errdash.metrics.estimate import Estimate
from errdash.topics.blocks import Column, Table
from errdash.wording import number

SKILL = METRICS["roc_auc_wrong"]


def direction(view: ModelEvaluation, variant: Variant) -> str:
    own = view.test_rows.output.user_variants.get(variant.key)
    return "higher" if (own.higher_is_wrong if own else variant in view.learned_variants) else "lower"


def _skills(view: ModelEvaluation) -> dict[str, Estimate]:
    """By signal. In one file of several models, small_entropy and large_entropy are the same signal."""
    own_name = re.compile(rf"^{re.escape(view.name)}[\W_]+|[\W_]+{re.escape(view.name)}$", re.IGNORECASE)
    names = [own_name.sub("", variant.label) for variant in view.variants]
    return {
        name if names.count(name) == 1 else variant.label: SKILL.estimate_by(view, variant)
        for name, variant in zip(names, view.variants, strict=True)
    }


def grids(views: Sequence[ModelEvaluation]) -> list[Table]:
    """Models by signals, where there is any signal."""
    skills = [_skills(view) for view in views]
    signals = dict.fromkeys(name for found in skills for name in found)
    columns = [Column("Model", [view.name for view in views])]
    columns += [Column(f"By {name}", [one.get(name) for one in skills], number, heading=name) for name in signals]
    caption = f"Error ROC-AUC. {SKILL.explanation} Guessing gives 0.5. Ranges are 95% intervals."
    colours = [style.colour(view.position) for view in views]
    title = "How well each signal finds each model's errors"
    return [Table(title, columns, caption, colours, key="signals")] if signals else []
