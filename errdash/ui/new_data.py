"""Putting a rule to use: the box that saves it, and the New data page, which applies it."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from errdash import examples
from errdash.analyses.analysis import apply_stamp
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.new_data import present as topic
from errdash.applying import snippets
from errdash.applying.decide import Decided
from errdash.applying.monitoring import find_date_columns, monitor
from errdash.applying.rule import SavedRule
from errdash.applying.sample import tabulate_sample
from errdash.data.cache import Key
from errdash.data.conditions import describe_filter
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.words import Words
from errdash.metrics.strata import DEFAULT_SIZE
from errdash.option_kinds import MOST_TO_CHECK
from errdash.problems import InputError
from errdash.render.blocks import Stamp
from errdash.render.decisions_csv import stream_csv
from errdash.render.export import to_csv
from errdash.render.markup import file_name
from errdash.study.checked_file import CHECKED
from errdash.study.study import NewData, Study
from errdash.tables.upload import Upload
from errdash.ui import choices, files, jobs, loading, navigation, new_files, session, show, thresholds
from errdash.ui.files import File
from errdash.ui.new_files import IN_FORCE, SAVED, WHICH_RULE
from errdash.wording import count, quoted

DATE, DIALECT, COMMON_SQL = "date_column", "sql_dialect", "common"
DIALECTS = {
    COMMON_SQL: "Common SQL",
    "bigquery": "BigQuery",
    "clickhouse": "ClickHouse",
    "databricks": "Databricks",
    "duckdb": "DuckDB",
    "mysql": "MySQL",
    "oracle": "Oracle",
    "postgres": "PostgreSQL",
    "redshift": "Redshift",
    "snowflake": "Snowflake",
    "spark": "Spark",
    "tsql": "SQL Server",
    "sqlite": "SQLite",
    "trino": "Trino",
}
ONWARD = ":material/arrow_forward:"


def offer_rule(evaluation: Evaluation) -> None:
    """Draw the "Use this rule" box, which states the policy that it saves."""
    model = evaluation.without_selection.focus
    if model.problem_with("decision", "rejection", "taker"):
        return
    line = describe_policy(model)
    rows, scope, selection = model.words.rows, model.policy.scope, evaluation.focus.selection
    chosen_for = f"It was chosen for the {rows} where {describe_filter(scope)}." if scope else ""
    wider = f"The rule and these figures are not only for the {rows} where {describe_filter(selection)}."
    with st.container(border=True, key="use-rule", gap="xsmall"):
        show.heading("Use this rule")
        # The outcome is at the top of the page, unless a selection narrows that.
        outcome = [line.outcome, wider] if selection else []
        show.lead("", line.decision, line.rejection, line.taker, chosen_for, *outcome)
        _disclose_contents(evaluation)
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            name = f"{file_name(f'{model.name} rule')}.json"
            with show.section("Writing the rule…"):
                files.draw_download(
                    "Download the rule",
                    "download-rule",
                    name,
                    lambda: new_files.save_rule_in_force(evaluation).to_json(),
                    icon=":material/download:",
                )
            choices.popover("As SQL or Python", "rule-code", lambda: _draw_code(evaluation))
            st.button("Apply it to new data", "apply-rule", on_click=_apply_rule_in_force, type="tertiary", icon=ONWARD)


def _disclose_contents(evaluation: Evaluation) -> None:
    """Only these rules hold words or need a file, and the others are not made until they are asked for."""
    policy = evaluation.without_selection.focus.policy
    if policy.neighbours is not None or (policy.predictor is not None and policy.predictor.vocabulary):
        with show.section("Writing the rule…"):
            if contents := new_files.save_rule_in_force(evaluation).describe_contents():
                show.aside(contents)


def _apply_rule_in_force() -> None:
    choices.update((), **{WHICH_RULE: IN_FORCE})
    navigation.open_next(navigation.NEW_DATA)


def _draw_code(evaluation: Evaluation) -> None:
    from errdash.applying.sql import write_sql  # brings in sqlglot

    with st.container(width=620), show.section("Writing the rule…"):
        rule = new_files.save_rule_in_force(evaluation)
        if (python := snippets.python(rule)) is None:
            show.aside(f"{snippets.explain_no_line(rule)} Download it, and apply the file:")
            reference = " --reference FILE" if rule.policy.neighbours else ""
            st.code(f"errdash apply rule.json new.csv{reference} -o decisions.csv", None, wrap_lines=True)
            return
        show.heading("SQL")
        dialect = choices.select(DIALECT, "Dialect", DIALECTS, width=240)
        st.code(write_sql(rule, None if dialect == COMMON_SQL else dialect), "sql", wrap_lines=True)
        show.heading("Python")
        st.code(python, "python", wrap_lines=True)


def draw_page(now: session.Current) -> None:
    new = now.study.new_data
    if new.rule_file is not None and new_files.has_rule(now.evaluation):
        choices.segments(WHICH_RULE, "Rule", {SAVED: "The saved rule", IN_FORCE: "The rule in force"})
    rule, has_results, lacks_reference = None, False, False
    with show.section("Deciding…"):
        rule = new_files.find_rule(now)
        if rule is not None and new.rows is not None:
            question = _ask_what_is_missing(now.study, rule)
            lacks_reference = question == "reference"
            if question is None:
                _draw_results(now, new.rows, rule)
                has_results = True
    if not has_results and not lacks_reference:
        _invite(now, rule)
    _draw_files(new)
    if lacks_reference:  # a second drop zone would take that file for predictions
        return
    with st.container(key="drop-zone"):
        wanted = "Other predictions, or a saved rule" if has_results else "Predictions without labels, and a saved rule"
        loading.draw_uploader(wanted, "new-files", new_files.add)
    if has_results:
        with st.expander("Add the labels that have arrived", type="compact"), st.container(key="labels-zone"):
            label = "For all rows or some. Batches add up. Joined by id, or else by position"
            loading.draw_uploader(label, "new-labels", partial(new_files.add, as_labels=True))
    elif new.rows is None and any(source.upload.name == "payments.csv" for source in now.study.sources):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Use the next months of Payment fraud", "next-months", on_click=_add_next_months, type="primary")
            show.aside("Three more months of simulated payments, without labels. In the last, amounts are far larger.")


def _ask_what_is_missing(study: Study, rule: SavedRule) -> str | None:
    """Return the option that the visitor is asked for: the scores' units, or the rule's reference."""
    try:
        new_files.decide_rows(study.new_data, rule, study.uploads)
    except InputError as problem:
        if problem.option == "same_units":
            show.refusal(problem)
            st.button("They are in the rule's units", "same-units", on_click=new_files.confirm_units)
        elif problem.option == "reference":
            show.lead("This rule needs its reference.", problem.message)
            _ask_for_file("The reference, unchanged since the rule was made", "reference", new_files.take_reference)
        else:
            raise
        return problem.option
    return None


def _ask_for_file(label: str, name: str, take: Callable[[Upload, SavedRule, Study], jobs.Outcome]) -> None:
    with st.container(key=f"new-{name}-zone"):
        loading.draw_uploader(label, f"new-{name}", partial(new_files.add_wanted, take), several=False)


def _draw_results(now: session.Current, rows: Upload, rule: SavedRule) -> None:
    new = now.study.new_data
    decided = new_files.decide_rows(new, rule, now.study.uploads)
    dates = find_date_columns(decided.table)
    date = chosen if (chosen := choices.get(DATE)) in dates else None
    monitoring = new.cache.get(Key(monitor, (rule.to_json(), date), {}), lambda: monitor(rule, decided, date))
    controls = {
        "decisions": lambda _: _offer_decisions(now, rows, decided),
        "date-column": lambda _: _pick_date(dates),
    }
    stamp = Stamp(rule.provenance.model, about=quoted(rows.name))
    show.blocks(apply_stamp(stamp, topic.blocks(rule, decided, monitoring, _choose_words(now))), controls)
    if rule.fallback is not None and new_files.find_fallback_file(new, rule) is None:
        with st.expander("Add the other model's answers", type="compact"):
            label = "For all rows, or the deferred ones. Joined by id, or else by position"
            _ask_for_file(label, "answers", new_files.take_fallback_file)
    if decided.counts is None and (decided.truth is None or (decided.truth < 0).any()):
        _offer_sample(rows, rule, decided)


def _offer_sample(rows: Upload, rule: SavedRule, decided: Decided) -> None:
    with st.container(border=True, key="label-sample", gap="xsmall"):
        show.heading("Label a few hundred, and learn how the rule really does")
        show.aside(f"Fill in {quoted(CHECKED)} from the top, and drop the file below. You can stop at any line.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "Rows to draw" if decided.draws is None else "More rows to draw"
            size = st.number_input(label, 1, MOST_TO_CHECK, DEFAULT_SIZE, 50, key="to-label", width=160)
            files.draw_download(
                "Download the rows to label",
                "rows-to-label",
                f"{file_name(f'{rows.stem} to label')}.csv",
                lambda: to_csv(tabulate_sample(rule, decided, size)),
                icon=":material/download:",
            )


def _choose_words(now: session.Current) -> Words:
    """A saved rule may be about other things than the labelled files are."""
    return Words() if now.evaluation is None or new_files.uses_saved_rule(now) else now.evaluation.focus.words


def _pick_date(dates: list[str]) -> None:
    if len(dates) > 1:
        choices.select(DATE, "Periods by", {name: name for name in dates}, width=320)


def _offer_decisions(now: session.Current, rows: Upload, decided: Decided) -> None:
    is_filtered = session.is_filtered() and not new_files.uses_saved_rule(now)
    name = file_name(f"{rows.stem} decisions") + ("-by-filtered-rule" if is_filtered else "")
    files.draw_download(
        "Download the decisions",
        "decisions",
        f"{name}.csv",
        lambda: b"".join(stream_csv(decided.rows())),
        type="primary",
        icon=":material/download:",
    )


def _invite(now: session.Current, rule: SavedRule | None) -> None:
    has_rows = now.study.new_data.rows is not None
    if rule is None:
        show.lead(
            "These rows need a rule to decide them." if has_rows else "Apply a rule to predictions without labels.",
            "Drop in a saved rule, or choose one on labelled data.",
        )
    else:
        first = f"Drop in new predictions, and this rule decides every {_choose_words(now).row}. They need no labels."
        show.lead(
            "Drop in other predictions, or another rule." if has_rows else first,
            topic.describe_rule(rule, _choose_words(now)),
        )
    if rule is None:
        _offer_rules(now.evaluation)


def _offer_rules(evaluation: Evaluation | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if evaluation is None:
            open_data = partial(navigation.open_next, "data")
            st.button("Load labelled data", "choose-data", on_click=open_data, type="tertiary", icon=ONWARD)
            return
        if evaluation.focus.chosen_variant is not None:
            thresholds.offer_example_review()
        if evaluation.focus.class_question.has_score:
            label = "Choose a threshold or a band"
            st.button(label, "choose-classification", on_click=navigation.open_threshold, type="tertiary", icon=ONWARD)
        open_rejection = partial(navigation.open_next, "rejection")
        st.button("Choose what to review", "choose-rejection", on_click=open_rejection, type="tertiary", icon=ONWARD)


def _draw_files(new: NewData) -> None:
    uploads = [
        ("Predictions", new.rows),
        *(("Labels", batch) for batch in new.truth_files),
        ("Saved rule", new.rule_file),
        ("Reference", new.reference),
        ("Other model", new.fallback_file),
    ]
    if not new.uploads:
        return
    with st.container(horizontal=True):
        for place, (role, upload) in enumerate(uploads):
            if upload is None:
                continue
            with st.container(border=True, horizontal=True, vertical_alignment="center", width=360):
                rows = "" if upload is new.rule_file else f" · {count(upload.row_count(), 'row')}"
                show.pairs({role: upload.name + rows})
                remove = partial(new_files.remove, id(upload))
                st.button("Remove", f"remove-new-{place}", on_click=remove, type="tertiary", icon=":material/close:")


def _add_next_months() -> None:
    new_files.add([File(examples.NEXT_PAYMENTS, partial(examples.read, examples.NEXT_PAYMENTS))])
