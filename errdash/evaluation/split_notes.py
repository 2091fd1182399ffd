"""Which rows choose the rules and which are reported on, in words: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.data.conditions import Condition
from errdash.evaluation import sampling_notes
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.splits import shared_groups
from errdash.problems import Check
from errdash.schema import split_columns
from errdash.wording import count, quoted


def choosing_rows(view: ModelEvaluation) -> str:
    return view.words.say("these rows") if view.split is None else f"the {view.words.rows} {view.split.origin}"


def training_left_out(view: ModelEvaluation) -> int:
    if view.split is None:
        return 0
    parts = [view.split.reported, *([view.split.choosing] if view.split.file is None else [])]
    return view.all_rows.row_count - sum(part.row_count for part in parts)


def in_force(view: ModelEvaluation, counted: bool = True) -> str:
    """Empty where the same rows do both."""
    if view.split is None:
        return ""

    def some(rows: int, kind: str = "") -> str:
        return view.words.count(rows, kind) if counted else f"{kind} {view.words.rows}".strip()

    left_out = training_left_out(view)
    without = f", without the {some(left_out, 'training')}" if left_out else ""
    return (
        f"Rules are chosen on the {some(view.tuning_rows.row_count)} {view.split.origin}; "
        f"results are for {some(view.test_rows.row_count, 'other')}{without}."
    )


def pooled_training(view: ModelEvaluation) -> split_columns.SplitColumn | None:
    """The column that marks some of the reported rows as training data."""
    marking = split_columns.with_training(view.all_rows)
    return next((column for column in marking if split_columns.holds_any(view.test_rows, column.is_training)), None)


def offer(view: ModelEvaluation) -> Condition | None:
    """The rows to choose on that the file suggests, unless some are in force."""
    return split_columns.offer(view.all_rows) if view.split is None else None


def checks(view: ModelEvaluation) -> Iterator[Check]:
    if column := pooled_training(view):
        finding = f"{quoted(column.name)} marks some {view.words.rows} as training data, which flatter a model."
        remedy = view.words.say("Keep only the rows that the model was not trained on.")
        yield Check("doubt", f"{finding} All {view.words.rows} are evaluated together.", remedy, "where")
    if wanted := offer(view):
        finding = (
            f"{quoted(wanted.column)} splits the {view.words.rows}, but rules are chosen and judged on the same ones."
        )
        yield Check("info", finding, f"Choose on {quoted(wanted.typed)} to confirm them on the others.", "choose_on")
    if view.split is None:
        return
    if left_out := training_left_out(view):
        yield Check("info", f"Left out {view.words.count(left_out, 'training')}, since those flatter a model.", "")
    if any(
        split_columns.holds_any(view.tuning_rows, one.is_training) for one in split_columns.with_training(view.all_rows)
    ):
        finding = view.words.say("The rules are chosen on training rows, where a model looks better than on new ones.")
        yield Check("doubt", finding, view.words.say("Choose on rows that it was not trained on."), "choose_on")
    parted = view.sample if view.sample and view.sample.split else view  # an engine's counts name no group
    if shared := shared_groups(parted.test_rows, parted.tuning_rows):
        name = sampling_notes.column(view, "group")
        units = f"{count(shared, 'group')} of {quoted(name)}" if name else view.words.count(shared, "repeated")
        finding = f"Both parts have {view.words.rows} from {'at least ' * (parted is not view)}{units}, "
        finding += "so a rule may hold better here than on new ones."
        yield Check("doubt", finding, view.words.say("Split the rows so that each group lies in one part."))
