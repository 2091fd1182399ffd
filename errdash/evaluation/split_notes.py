"""Which rows choose the rules and which are reported on, in words: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.data.conditions import Condition
from errdash.evaluation import sampling_notes
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.splits import shared_groups
from errdash.problems import Check
from errdash.schema import split_columns
from errdash.wording import count, quoted


def choosing_rows(model: ModelEvaluation) -> str:
    return f"these {model.words.rows}" if model.split is None else f"the {model.words.rows} {model.split.origin}"


def training_left_out(model: ModelEvaluation) -> int:
    if model.split is None:
        return 0
    parts = [model.split.reported, *([model.split.choosing] if model.split.file is None else [])]
    return model.all_rows.row_count - sum(part.row_count for part in parts)


def in_force(model: ModelEvaluation, counted: bool = True) -> str:
    """Empty where the same rows do both."""
    if model.split is None:
        return ""

    def some(rows: int, kind: str = "") -> str:
        return model.words.count(rows, kind) if counted else f"{kind} {model.words.rows}".strip()

    left_out = training_left_out(model)
    without = f", without the {some(left_out, 'training')}" if left_out else ""
    return (
        f"Rules are chosen on the {some(model.tuning_rows.row_count)} {model.split.origin}; "
        f"results are for {some(model.test_rows.row_count, 'other')}{without}."
    )


def pooled_training(model: ModelEvaluation) -> split_columns.SplitColumn | None:
    """The column that marks some of the reported rows as training data."""
    marking = split_columns.find_training_columns(model.all_rows)
    return next((column for column in marking if split_columns.holds_any(model.test_rows, column.is_training)), None)


def offer(model: ModelEvaluation) -> Condition | None:
    """The rows to choose on that the file suggests, unless some are in force."""
    return split_columns.find_validation_rows(model.all_rows) if model.split is None else None


def checks(model: ModelEvaluation) -> Iterator[Check]:
    if column := pooled_training(model):
        finding = f"{quoted(column.name)} marks some {model.words.rows} as training data, which flatter a model."
        remedy = f"Keep only the {model.words.rows} that the model was not trained on."
        yield Check("doubt", f"{finding} All {model.words.rows} are evaluated together.", remedy, "where")
    if wanted := offer(model):
        finding = (
            f"{quoted(wanted.column)} splits the {model.words.rows}, but rules are chosen and judged on the same ones."
        )
        yield Check("info", finding, f"Choose on {quoted(wanted.typed)} to confirm them on the others.", "choose_on")
    if model.split is None:
        return
    if left_out := training_left_out(model):
        yield Check("info", f"Left out {model.words.count(left_out, 'training')}, since those flatter a model.", "")
    if any(
        split_columns.holds_any(model.tuning_rows, one.is_training)
        for one in split_columns.find_training_columns(model.all_rows)
    ):
        finding = f"The rules are chosen on training {model.words.rows}, where a model looks better than on new ones."
        yield Check("doubt", finding, f"Choose on {model.words.rows} that it was not trained on.", "choose_on")
    parted = model.sample if model.sample and model.sample.split else model  # an engine's counts name no group
    if shared := shared_groups(parted.test_rows, parted.tuning_rows):
        name = sampling_notes.column(model, "group")
        units = f"{count(shared, 'group')} of {quoted(name)}" if name else model.words.count(shared, "repeated")
        finding = f"Both parts have {model.words.rows} from {'at least ' * (parted is not model)}{units}, "
        finding += "so a rule may hold better here than on new ones."
        yield Check("doubt", finding, f"Split the {model.words.rows} so that each group lies in one part.")
