"""The sidebar's controls, which hold on every page."""

from functools import partial
from typing import Any

import streamlit as st

from errdash.building.sampling_columns import NO_WEIGHT
from errdash.data.conditions import Condition, describe_filter, filter_rows
from errdash.data.dataset import Dataset
from errdash.data.grouping import group_column
from errdash.evaluation import notes, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants, lacks_chosen_label
from errdash.evaluation.narrowing import narrow_evaluation
from errdash.evaluation.selection import is_own_column, word_conditions
from errdash.evaluation.words import list_labels, suggest_names
from errdash.options import OPTIONS, Options
from errdash.problems import InputError
from errdash.schema import run_column, sampling_signs, side_columns, split_columns
from errdash.study import related_files
from errdash.ui import choices, named_filters, reference, session, show, thresholds, versions
from errdash.ui.url_options import PREVALENCE_OF, parse_option, write_option
from errdash.wording import LONGEST_NAME, listed, quoted

NONE = ""  # no column has an empty name
MOST_NAME_FIELDS = 6  # with more labels, only the positive one and those that have a name get a field
WORD_HINTS = {"row_name": "payment, or person,people", "currency": "$ or EUR"}


def draw_controls(evaluation: Evaluation) -> None:
    model = evaluation.focus
    rows = model.single_rows.test_rows
    with st.sidebar.container(key="controls"):
        choices.select("model", "Model", versions.list_choices(evaluation.study, evaluation.names), model.name)
        if model.has_classes:
            _pick_label(model)
        _pick_variant(model)
        _pick_runs(evaluation)
        if len(rows.table.columns):
            choices.popover("Filter every page", "filter", lambda: _draw_filter(evaluation))
        choices.popover(notes.SAMPLING_CONTROL, "sampling", lambda: _draw_sampling(model))
        if model.split or len(evaluation.study.sources) > 1 or side_columns.list_usable(rows):
            choices.popover("Which rows choose the rules", "splits", lambda: _draw_tuning_rows(evaluation))
        if model.test_rows.embedding is not None or evaluation.study.reference is not None:
            choices.popover("Reference for neighbours", "references", lambda: reference.draw_control(evaluation))
        choices.popover("Your own words", "words", lambda: _draw_words(model))


def _pick_label(model: ModelEvaluation) -> None:
    def store(label: str) -> None:
        choices.update(positive=label)
        if label == NONE:  # a threshold is about one class
            thresholds.put_decision_aside()

    rows = model.test_rows
    if rows.labels is None:
        name, labels = "Positive label", rows.known_classes
        meaning = "The class that precision, recall and the class ROC are about."
    else:
        name, labels = "Label", rows.labels.names
        meaning = "A row can have several labels. Every page is about this one."
    options = dict(zip(labels, model.words.each(labels), strict=True))
    if lacks_chosen_label(model, Options()):
        options = {NONE: "All classes"} | options
    choices.select("positive", name, options, NONE if model.is_about_all_classes else model.label, store, help=meaning)


def _pick_variant(model: ModelEvaluation) -> None:
    variants = {variant.key: variant.label for variant in for_comparing_variants(model).variants}
    meaning = "The score that stands for “this decision is wrong”. It decides which rows are rejected first."
    if not variants and model.decisions.has_labels:
        show.aside("No scoring variant: this file has no confidence or uncertainty.")
    elif not variants:
        show.aside("No scoring variant: a raw score needs a threshold first.")
    elif (chosen := model.chosen_variant) is None:  # an engine counted another score, or the search is put off
        choices.select("variant", "Scoring variant", {"": "Choose one", **variants}, help=meaning)
    else:
        choices.select("variant", "Scoring variant", variants, chosen.key, help=meaning)
        name = f"Scoring variant: {chosen.label}. " if len(variants) == 1 else ""
        show.aside(name + ("" if chosen.key == "confidence" else chosen.explanation))


def _pick_runs(evaluation: Evaluation) -> None:
    """Draw the controls for seeds and folds, where the files seem to hold some."""

    def store(are_runs: bool) -> None:
        pattern, column = (related_files.USUAL_RUN_PATTERN, None) if are_runs else (None, run_column.OFF)
        choices.update(["model", "baseline"], run_pattern=pattern, run=column)  # the models get other names

    rows = evaluation.focus.all_rows
    has_pattern = related_files.choose_run_pattern(evaluation.reported, evaluation.options) is not None
    if has_pattern or related_files.find_likely_runs(evaluation.reported):
        st.toggle("Files are runs", **choices.bind("files-are-runs", has_pattern, store))
    in_use = run_column.get_run_column(rows)
    columns = {name: name for name in (in_use, *run_column.list_candidates(rows)) if name}
    if columns and not has_pattern:
        options = columns | {run_column.OFF: "None: pool the rows"}
        meaning = "The column of seeds or folds. Each run is evaluated alone, and verdicts allow for their spread."
        choices.select("run", "Runs", options, in_use or run_column.OFF, help=meaning)


def _draw_filter(evaluation: Evaluation) -> None:
    model = evaluation.focus.single_rows
    rows = model.test_rows
    if evaluation.study.history is not None:
        named_filters.draw_controls(evaluation.study.history)
    names = {name: name for name in (*side_columns.list_usable(rows), *rows.table.columns)}
    column = choices.select("filter_by", "Column", names)
    parts = {describe_filter(where): where for where in group_column(rows, column).wheres if where}
    bound = choices.bind("filter-part", None, lambda text: choices.narrow_filter(parts.get(text, ())), list(parts))
    st.selectbox("Keep only", list(parts), None, placeholder="Choose a part", **bound)
    meaning = "On a column of the file, or on one of errdash's own: `@outcome = wrong`, `@confidence > 0.9`."
    bound = choices.bind("filter-typed", "", _add_condition)
    st.text_input("Or type a condition", placeholder="age > 60", help=meaning, **bound)
    show.aside("Each choice narrows the filter further.")
    if row_notes.count_training_left_out(model):
        every_part = tuple(column.is_any_part for column in split_columns.find_training_columns(model.file_rows))
        st.button("Include the training rows", "keep-training", on_click=choices.narrow_filter, args=(every_part,))
    if not choices.where() and (last := choices.where(choices.LAST_FILTER)):
        show.aside(f"The last filter: {describe_filter(word_conditions(evaluation, last))}.")
        st.button("Use it again", "filter-again", on_click=choices.narrow_filter, args=(last,))


def _add_condition(text: str) -> None:
    """It is tried first, since a condition that fails would turn the whole filter off."""
    if not text.strip():
        return
    try:
        where = (Condition.parse(text),)
        evaluation = session.evaluate()
        if evaluation is not None and is_own_column(where[0].column, *evaluation.study.models):
            narrow_evaluation(evaluation, where)
        elif evaluation is not None and evaluation.focus.sample is None:
            filter_rows(_get_filterable_rows(evaluation.focus, where[0]), where)
        choices.narrow_filter(where)
    except InputError as problem:
        session.tell(problem.message, "warning")


def _get_filterable_rows(model: ModelEvaluation, condition: Condition) -> Dataset:
    """A condition on the split column may ask for the training rows, which are otherwise left out."""
    marking = [column.name for column in split_columns.find_training_columns(model.file_rows)]
    is_first = all(other.column != condition.column for other in choices.where())
    return model.file_rows if condition.column in marking and is_first else model.test_rows


def _draw_sampling(model: ModelEvaluation) -> None:
    rows = model.single_rows.all_rows
    roles = {name: rows.column_roles.get(name) for name in rows.table.columns}
    free = [name for name, role in roles.items() if role not in ("truth", "prediction", "score")]
    _pick_weight(model, [name for name in free if rows.table[name].dtype.kind in "iuf" and roles[name] != "id"])
    _pick_group(model, [name for name in free if roles[name] not in ("weight", "count")])
    if model.has_positive:
        _ask_for_prevalence(model)


def _pick_weight(model: ModelEvaluation, columns: list[str]) -> None:
    def store(name: str) -> None:
        choices.update(weight=name or NO_WEIGHT)

    chosen = row_notes.find_role_column(model, "weight") or NONE
    options = list(dict.fromkeys([NONE, *columns, chosen]))
    st.selectbox(
        "Weight",
        options,
        format_func=lambda name: name or "(all rows weigh the same)",
        help="How many cases each row stands for, as after down-sampling. It changes the values.",
        **choices.bind("weight", chosen, store, options),
    )


def _pick_group(model: ModelEvaluation, columns: list[str]) -> None:
    is_detected = bool(sampling_signs.find_repeating_id(model.single_rows.file_rows))

    def store(name: str) -> None:
        choices.update(group=name, no_groups=write_option("no_groups", name == NONE and is_detected))

    chosen = row_notes.find_role_column(model, "group") or NONE
    options = list(dict.fromkeys([NONE, *columns, chosen]))
    st.selectbox(
        "Group",
        options,
        format_func=lambda name: name or "(rows are independent)",
        help="Rows that share a value, such as a patient, are not independent. It changes only the intervals.",
        **choices.bind("group", chosen, store, options),
    )


def _ask_for_prevalence(model: ModelEvaluation) -> None:
    def store(typed: float | None) -> None:
        try:
            share = None if typed is None else OPTIONS["prevalence"].parsed([f"{typed / 100:.12g}"])
        except InputError:
            session.tell(f"The share in real use must be above 0% and below 100%, not {typed:g}%.", "warning")
        else:
            label = None if share is None else model.label
            choices.update((), prevalence=write_option("prevalence", share), **{PREVALENCE_OF: label})

    share = model.options.prevalence
    st.number_input(
        "Share of the positive label in real use, %",
        value=None,
        step=1.0,
        format="%g",
        placeholder="As in the file",
        **choices.bind("prevalence", share and float(f"{share * 100:.10g}"), store),
    )
    show.aside(f"Give it if {model.words.positive} is rarer or commoner there than in the file.")


def choose_tuning_rows(option: str, texts: list[str]) -> None:
    """Set `choose_on` or `choose_on_file`, and clear the other."""
    choices.update(["choose_on", "choose_on_file"], **{option: write_option(option, texts or None)})


def _draw_tuning_rows(evaluation: Evaluation) -> None:
    def store(text: str) -> None:
        choose_tuning_rows("choose_on", [text] if text.strip() else [])

    options, study = evaluation.options, evaluation.study
    columns = split_columns.find_split_columns(evaluation.focus.all_rows)
    parts = [Condition(column.name, "=", value) for column in columns for value in column.others]
    labels = {NONE: "The same rows that are reported on"} | {part.typed: f"Rows where {part}" for part in parts}
    typed = " and ".join(options.choose_on or ())
    labels.setdefault(typed, f"Rows where {typed}")
    st.selectbox(
        "Choose on",
        list(labels),
        format_func=lambda text: "(the files below)" if options.choose_on_file and not text else labels[text],
        **choices.bind("choose-on-part", typed, store, list(labels)),
    )
    bound = choices.bind("choose-on-condition", typed, store)
    st.text_input("Or on the rows that meet a condition", placeholder="date < 2025-04-01", **bound)
    files = list(dict.fromkeys(study.upload_names[source.upload] for source in study.sources if source.models))
    if len(files) > 1 and study.history is None:
        with st.form("choose-on-files", border=False):  # a choice holds only once each model has its file
            chosen = [name for name in options.choose_on_file or () if name in files]
            picked = st.multiselect("Or on loaded files, one for each model", files, chosen)
            if st.form_submit_button("Use to choose on"):
                choose_tuning_rows("choose_on_file", picked)
                st.rerun()
    show.aside("Thresholds, guarantees and fits use those rows. Every figure is then for the others.")


def _draw_words(model: ModelEvaluation) -> None:
    _ask_for_class_names(model)
    for name, hint in WORD_HINTS.items():
        bound = choices.bind(name, getattr(model.options, name) or "", partial(_store_word, name))
        st.text_input(OPTIONS[name].label, placeholder=hint, **bound)


def _store_word(name: str, typed: Any) -> None:
    try:
        choices.update((), **{name: write_option(name, OPTIONS[name].checked(typed) if typed else None)})
    except InputError:
        session.tell(f"That cannot be used. Give {OPTIONS[name].kind.wanted}.", "warning")


def _ask_for_class_names(model: ModelEvaluation) -> None:
    rows, names = model.all_labels or model.test_rows, dict(model.words.names)
    labels = list_labels(rows)

    def rename(label: str, name: str) -> None:
        """Names of labels that only another model has are kept."""
        given = dict(parse_option("names", choices.get("names") or "[]"))
        others = {other: text for other, text in given.items() if other != label and text != names.get(label)}
        _store_word("names", others | ({label: name} if name.strip() else {}))

    if not names and (suggested := suggest_names(rows)):
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"Call {listed([f'{quoted(label)} {name}' for label, name in suggested.items()])}?")
            all_names = dict(model.options.names or ()) | suggested
            st.button("Use these", key="use-names", type="primary", on_click=_store_word, args=("names", all_names))
    for place, label in enumerate(labels):
        if len(labels) <= MOST_NAME_FIELDS or (model.has_positive and label == model.label) or label in names:
            left, right = st.columns([2, 3], vertical_alignment="center")
            with left:
                show.aside(f"Call {quoted(label)}")
            right.text_input(
                f"Name of class {place + 1}",  # a label would be read as Markdown
                max_chars=LONGEST_NAME,
                label_visibility="collapsed",
                **choices.bind(f"name-{place}", names.get(label, ""), partial(rename, label), label),
            )
    if len(labels) > MOST_NAME_FIELDS:
        show.aside("To name another class, pick it in the sidebar.")
