"""How the rows were sampled, and which of them choose the policy: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.building.sampling_columns import NO_WEIGHT
from errdash.data import sampling
from errdash.data.conditions import Condition, describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.model_rows import count_shared_groups
from errdash.problems import Check, Remark
from errdash.schema import sampling_signs, split_columns
from errdash.wording import count, listed, plain_percent, quoted

FEW_GROUPS = 30
PICKED_BY_ANSWERS = "They were picked by a model's answers, so they do not show how good it is, nor which is better."


def find_role_column(model: ModelEvaluation, role: str) -> str | None:
    """The one in use as the "weight" or the "group"."""
    return model.test_rows.find_role_column(role)


def describe_sampling(model: ModelEvaluation) -> str:
    """Empty where the rows are equal and independent."""
    ways, prevalence = [], model.options.prevalence
    if weight := find_role_column(model, "weight"):
        ways.append(f"by {quoted(weight)}")
    if prevalence is not None:
        ways.append(f"to {plain_percent(prevalence)} {model.words.positive} in real use")
    parts = [f"counts and rates are weighted {listed(ways)}"] if ways else []
    if group := find_role_column(model, "group"):
        parts.append(f"intervals count {sampling.describe_groups(model.test_rows)} of {quoted(group)}")
    text = "; ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def check_sampling(model: ModelEvaluation) -> list[Check]:
    return [*_check_weights(model), *_check_groups(model)]


def _check_weights(model: ModelEvaluation) -> Iterator[Check]:
    if model.options.has("weight"):
        return
    if name := find_role_column(model, "weight"):
        finding = f"{quoted(name)} is used as the sampling weight: each {model.words.row} stands for that many."
        yield Check("info", finding, f"If it is no such weight, choose {quoted(NO_WEIGHT)}.", "weight")
    elif name := sampling_signs.find_possible_weight(model.single_rows.file_rows):
        finding = f"{quoted(name)} is a side column, since nothing shows it to be a sampling weight."
        yield Remark("info", finding, f"If each {model.words.row} stands for that many, make it the weight.", "weight")


def _check_groups(model: ModelEvaluation) -> Iterator[Check]:
    if (name := find_role_column(model, "group")) is None:
        if model.options.no_groups and (name := sampling_signs.find_repeating_id(model.single_rows.file_rows)):
            finding = f"{quoted(name)} repeats, but every row is taken as independent. Intervals may be too narrow."
            yield Check("warning", finding, "")
        return
    groups = sampling.count_groups(model.test_rows)
    if not model.options.has("group"):
        finding = (
            f"{quoted(name)} repeats, so intervals, tests and guarantees count its "
            f"{sampling.describe_groups(model.test_rows)}, not the {count(model.test_rows.row_count, 'row')}. "
            "The values stay the same."
        )
        yield Check("info", finding, "If the rows are independent, turn groups off.", "no_groups")
    if groups < FEW_GROUPS:
        finding = f"With only {count(groups, 'group')} of {quoted(name)}, intervals, tests and guarantees are rough."
        yield Check("warning", finding, f"They need about {FEW_GROUPS} groups; more rows of the same ones help little.")


def name_tuning_rows(model: ModelEvaluation) -> str:
    rows = model.words.rows
    if model.split is not None:
        return f"the {rows} {model.split.origin}"
    return f"the {rows} before the selection" if model.selection else f"these {rows}"


def check_selection(model: ModelEvaluation) -> Iterator[Check]:
    if not model.selection:
        return
    finding = (
        f"Only the {model.words.count(model.test_rows.row_count)} where {describe_filter(model.where)} are judged."
    )
    if model.selected_by != model.name:
        finding += f" They were selected for {quoted(model.selected_by)}."
    if model.policy.decision or model.policy.rejection:
        finding += " The policy was chosen before this selection, and promises nothing for it."
    if model.is_selected_by_answers:
        finding += f" {PICKED_BY_ANSWERS}"
    yield Check("warning", finding, "")


def count_training_left_out(model: ModelEvaluation) -> int:
    kept = model.unfiltered_test_rows.row_count
    if model.split is not None and model.split.file is None:
        kept += model.split.choosing.row_count
    return model.file_rows.row_count - kept


def describe_training_left_out(model: ModelEvaluation) -> str:
    """Empty where none are. Beside weighted counts, a count of the file's rows would mislead."""
    if not (left_out := count_training_left_out(model)):
        return ""
    is_weighted = model.test_rows.sampling.weights is not None
    rows = f"training {model.words.rows}" if is_weighted else model.words.count(left_out, "training")
    return f"Results are without the {rows}."


def describe_split(model: ModelEvaluation, counted: bool = True) -> str:
    """Empty where the same rows do both."""
    if model.split is None:
        return ""

    def some(rows: int, kind: str = "") -> str:
        return model.words.count(rows, kind) if counted else f"{kind} {model.words.rows}".strip()

    left_out = count_training_left_out(model)
    without = f", without the {some(left_out, 'training')}" if left_out else ""
    return (
        f"Rules are chosen on the {some(model.tuning_rows.row_count)} {model.split.origin}; "
        f"results are for {some(model.test_rows.row_count, 'other')}{without}."
    )


def suggest_tuning_rows(model: ModelEvaluation) -> Condition | None:
    """The rows to choose on that the file suggests, unless some are in force."""
    return split_columns.find_validation_rows(model.all_rows) if model.split is None else None


def _check_training_rows(model: ModelEvaluation) -> Iterator[Check]:
    rows = model.words.rows
    if left_out := count_training_left_out(model):
        column = split_columns.find_training_columns(model.file_rows)[0]
        finding = f"Left out {model.words.count(left_out, 'training')}, since those flatter a model."
        yield Check("info", finding, f"To see them, filter on {quoted(column.is_training.typed)}.", "where")
    if marking := model.find_training_column(model.test_rows):
        finding = f"{quoted(marking.name)} marks {rows} here as training data, which flatter a model."
        if marking.others:  # the filter asked for them
            yield Check("warning", finding, "")
        else:
            yield Check("doubt", finding, f"No guarantee is given. Add {rows} that the model was not trained on.")


def check_split(model: ModelEvaluation) -> Iterator[Check]:
    yield from _check_training_rows(model)
    if wanted := suggest_tuning_rows(model):
        finding = (
            f"{quoted(wanted.column)} splits the {model.words.rows}, but rules are chosen and judged on the same ones."
        )
        yield Remark("info", finding, f"Choose on {quoted(wanted.typed)} to confirm them on the others.", "choose_on")
    if model.split is None:
        return
    if model.tuning.has_training_rows or model.find_training_column(model.tuning_rows):
        finding = f"The rules are chosen on training {model.words.rows}, where a model looks better than on new ones."
        yield Check("doubt", finding, f"Choose on {model.words.rows} that it was not trained on.", "choose_on")
    single_rows = model.sample if model.sample and model.sample.split else model  # an engine's counts name no group
    if shared := count_shared_groups(single_rows.test_rows, single_rows.tuning_rows):
        name = find_role_column(model, "group")
        units = f"{count(shared, 'group')} of {quoted(name)}" if name else model.words.count(shared, "repeated")
        finding = f"Both parts have {model.words.rows} from {'at least ' * (single_rows is not model)}{units}, "
        finding += "so a rule may hold better here than on new ones."
        yield Check("doubt", finding, f"Split the {model.words.rows} so that each group lies in one part.")
