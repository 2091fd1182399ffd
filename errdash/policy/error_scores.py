"""The error scores that a model is offered, and the one that its policy takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errdash.data import variants
from errdash.data.dataset import Dataset
from errdash.data.variants import Variant
from errdash.options import Options
from errdash.policy import learning, neighbours
from errdash.policy.learning import LearningTask
from errdash.policy.policy import Policy
from errdash.policy.problem import Problem, noting_problem
from errdash.policy.reference_rows import ReferenceRows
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
    rows = policy.apply(tuning.unfiltered_rows).relabelled_rows
    learned = [task.deployed_variant() if tuning.origin else task.out_of_fold_variant() for task in tasks]
    others = (*variants.list_variants(rows), *learned)
    from_neighbours = _list_from_neighbours(tuning, rows, others)
    offered = (*others, *from_neighbours)

    chosen = next((variant for variant in offered if variant.key == options.variant), next(iter(offered), None))
    if chosen is not None and chosen in from_neighbours:
        policy = _adopt_neighbours(policy, chosen, tuning)
    elif chosen is not None and chosen in learned:  # it is trained here, as a new row would get it
        task = tasks[learned.index(chosen)]
        policy = replace(policy, error_score=task.deployed_variant(), predictor=task.deploy().predictor)
    else:
        policy = replace(policy, error_score=chosen)
    return ErrorScores(policy, offered, tuple(tasks))


def _list_from_neighbours(tuning: Tuning, rows: Dataset, others: Sequence[Variant]) -> list[Variant]:
    if tuning.reference is None or rows.output.predicted is None:
        return []
    taken = {variant.key for variant in others}
    if rows.output.single_score is not None and rows.output.single_score.kind == "raw":
        taken.add("distance")  # also under a threshold, where confidence takes its place
    return neighbours.list_neighbour_variants(get_compared_reference(tuning.reference, tuning), taken)


def get_compared_reference(reference: ReferenceRows, tuning: Tuning) -> ReferenceRows:
    """Without other rows to report on, variants are compared against all rows, which uses them better."""
    return replace(reference, kind="all") if reference.kind == "half" and not tuning.origin else reference


def _adopt_neighbours(policy: Policy, variant: Variant, tuning: Tuning) -> Policy:
    """Return the policy with this variant from neighbours, measured as a new row would get it."""
    assert tuning.reference is not None
    score = neighbours.describe_score(tuning.reference, variant.key)
    error_score = neighbours.make_variant(score.key, score.measure, tuning.reference)
    return replace(policy, error_score=error_score, neighbours=score)
