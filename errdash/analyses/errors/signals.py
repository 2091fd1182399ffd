"""The signals of right-or-wrong files: which way each points, and how well each serves each model."""

import re
from collections.abc import Sequence

from errdash.data.variants import Variant
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.blocks import Column, Table
from errdash.wording import number

SKILL = METRICS["roc_auc_wrong"]


def direction(model: ModelEvaluation, variant: Variant) -> str:
    own = model.test_rows.output.user_variants.get(variant.key)
    return "higher" if (own.higher_is_wrong if own else variant in model.learned_variants) else "lower"


def _skills(model: ModelEvaluation) -> dict[str, Estimate]:
    """By signal. In one file of several models, small_entropy and large_entropy are the same signal."""
    own_name = re.compile(rf"^{re.escape(model.name)}[\W_]+|[\W_]+{re.escape(model.name)}$", re.IGNORECASE)
    names = [own_name.sub("", variant.label) for variant in model.variants]
    return {
        name if names.count(name) == 1 else variant.label: SKILL.estimate_by(model, variant)
        for name, variant in zip(names, model.variants, strict=True)
    }


def grids(models: Sequence[ModelEvaluation]) -> list[Table]:
    """Models by signals, where there is any signal."""
    skills = [_skills(model) for model in models]
    signals = dict.fromkeys(name for found in skills for name in found)
    columns = [Column("Model", [model.name for model in models])]
    columns += [Column(f"By {name}", [one.get(name) for one in skills], number, heading=name) for name in signals]
    caption = f"Error ROC-AUC. {models[0].words.fill(SKILL.explanation)} Guessing gives 0.5. Ranges are 95% intervals."
    colours = [style.colour(model.position) for model in models]
    title = "How well each signal finds each model's errors"
    return [Table(title, columns, caption, colours, key="signals")] if signals else []
