"""How the rows were sampled, and which of them choose the policy: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.data import sampling
from errdash.data.conditions import Condition
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.model_rows import count_shared_groups
from errdash.problems import Check
from errdash.schema import sampling_signs, split_columns
from errdash.wording import count, listed, plain_percent, quoted

FEW_GROUPS = 30


def find_role_column(model: ModelEvaluation, role: str) -> str | None:
    """The one in use as the "weight" or the "group"."""
    return next((name for name, marked_as in model.test_rows.column_roles.items() if marked_as == role), None)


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


def find_unused_weight(model: ModelEvaluation) -> str | None:
    """The column that the doubt about weights would have used."""
    if model.options.has("weight"):
        return None
    whole = model.all_rows.sample or model.all_rows
    return sampling_signs.find_weighting_count(whole) or sampling_signs.find_likely_weight(whole)


def _check_weights(model: ModelEvaluation) -> Iterator[Check]:
    if (name := find_unused_weight(model)) is None:
        return
    if model.all_rows.column_roles.get(name) == "count":
        finding = f"The count {quoted(name)} looks like a sampling weight. As a count it makes intervals too narrow."
        yield Check("doubt", finding, "If each row was seen only once, use it as the weight.", "weight")
        return
    finding = f"{quoted(name)} looks like a sampling weight, but is not used."
    remedy = "If each row stands for that many cases, the results mislead without it."
    yield Check("warning" if model.options.has("prevalence") else "doubt", finding, remedy, "weight")


def _check_groups(model: ModelEvaluation) -> Iterator[Check]:
    if (name := find_role_column(model, "group")) is None:
        if model.options.no_groups and (
            name := sampling_signs.find_repeating_id(model.all_rows.sample or model.all_rows)
        ):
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
    return f"these {model.words.rows}" if model.split is None else f"the {model.words.rows} {model.split.origin}"


def count_training_left_out(model: ModelEvaluation) -> int:
    if model.split is None:
        return 0
    parts = [model.split.reported, *([model.split.choosing] if model.split.file is None else [])]
    return model.all_rows.row_count - sum(part.row_count for part in parts)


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


def find_pooled_training(model: ModelEvaluation) -> split_columns.SplitColumn | None:
    """The column that marks some of the reported rows as training data."""
    marking = split_columns.find_training_columns(model.all_rows)
    return next((column for column in marking if split_columns.holds_any(model.test_rows, column.is_training)), None)


def suggest_tuning_rows(model: ModelEvaluation) -> Condition | None:
    """The rows to choose on that the file suggests, unless some are in force."""
    return split_columns.find_validation_rows(model.all_rows) if model.split is None else None


def check_split(model: ModelEvaluation) -> Iterator[Check]:
    if column := find_pooled_training(model):
        finding = f"{quoted(column.name)} marks some {model.words.rows} as training data, which flatter a model."
        remedy = f"Keep only the {model.words.rows} that the model was not trained on."
        yield Check("doubt", f"{finding} All {model.words.rows} are evaluated together.", remedy, "where")
    if wanted := suggest_tuning_rows(model):
        finding = (
            f"{quoted(wanted.column)} splits the {model.words.rows}, but rules are chosen and judged on the same ones."
        )
        yield Check("info", finding, f"Choose on {quoted(wanted.typed)} to confirm them on the others.", "choose_on")
    if model.split is None:
        return
    if left_out := count_training_left_out(model):
        yield Check("info", f"Left out {model.words.count(left_out, 'training')}, since those flatter a model.", "")
    if any(
        split_columns.holds_any(model.tuning_rows, column.is_training)
        for column in split_columns.find_training_columns(model.all_rows)
    ):
        finding = f"The rules are chosen on training {model.words.rows}, where a model looks better than on new ones."
        yield Check("doubt", finding, f"Choose on {model.words.rows} that it was not trained on.", "choose_on")
    single_rows = model.sample if model.sample and model.sample.split else model  # an engine's counts name no group
    if shared := count_shared_groups(single_rows.test_rows, single_rows.tuning_rows):
        name = find_role_column(model, "group")
        units = f"{count(shared, 'group')} of {quoted(name)}" if name else model.words.count(shared, "repeated")
        finding = f"Both parts have {model.words.rows} from {'at least ' * (single_rows is not model)}{units}, "
        finding += "so a rule may hold better here than on new ones."
        yield Check("doubt", finding, f"Split the {model.words.rows} so that each group lies in one part.")
