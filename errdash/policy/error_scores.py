"""The error scores that a model is offered, and the one that its policy takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errdash.data import variants
from errdash.data.variants import Variant
from errdash.options import Options
from errdash.policy import learning
from errdash.policy.learning import LearningTask
from errdash.policy.policy import Policy
from errdash.policy.problem import Problem, noting_problem
from errdash.policy.tuning import Tuning


@dataclass(frozen=True)
class ErrorScores:
    policy: Policy  # with the chosen one
    variants: tuple[Variant, ...]  # to compare. The first is the default, and the baseline for the others
    learning_tasks: tuple[LearningTask, ...]


def fit_error_scores(tuning: Tuning, policy: Policy, options: Options, problems: list[Problem]) -> ErrorScores:
    """Return the variants for the errors of the policy's decision rule. Those that cannot be had join `problems`."""
    tasks = []
    for name, columns in options.learn or ():
        with noting_problem(problems, "learning", name):
            tasks.append(learning.plan_learning(policy.apply(tuning.unfiltered_rows), name, columns))
    own_scores = variants.list_variants(policy.apply(tuning.unfiltered_rows).relabelled_rows)
    learned = [task.deployed_variant() if tuning.origin else task.out_of_fold_variant() for task in tasks]
    offered = (*own_scores, *learned)
    policy = _fit_error_score(policy, offered, tasks, options.variant)
    return ErrorScores(policy, offered, tuple(tasks))


def _fit_error_score(
    policy: Policy, offered: Sequence[Variant], tasks: Sequence[LearningTask], wanted: str | None
) -> Policy:
    """The wanted variant, or else the default. A learned one is trained here, as a new row would get it."""
    default = offered[0] if offered else None
    variant = next((variant for variant in offered if variant.key == wanted), default)
    for task in tasks:
        if variant is not None and task.name == variant.key:
            return replace(policy, error_score=task.deployed_variant(), predictor=task.deploy().predictor)
    return replace(policy, error_score=variant)
