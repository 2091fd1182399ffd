"""The control for the user's own words: names for the classes, a noun for the rows, and a currency."""

from functools import partial
from typing import Any

import streamlit as st

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import list_labels, suggest_names
from errdash.examples import EXAMPLES
from errdash.options import OPTIONS, WORDS, names_in
from errdash.problems import InputError
from errdash.ui import asking, choices, session, show
from errdash.wording import LONGEST_NAME, listed, quoted

MOST_FIELDS = 6  # with more labels, only the positive one and those that have a name get a field
HINTS = {"row_name": "payment, or person,people", "currency": "$ or EUR"}


def control(model: ModelEvaluation) -> None:
    def fields() -> None:
        _names(model)
        for name, hint in HINTS.items():
            bound = choices.bind(name, getattr(model.options, name) or "", partial(_store, name))
            st.text_input(OPTIONS[name].label, placeholder=hint, **bound)

    choices.popover("Your own words", "words", fields)


def for_new_data(words: dict[str, Any]) -> dict[str, str | None]:
    """The choices that come with new data. They replace an example's words, but never the visitor's own."""

    def written(values: dict[str, Any]) -> dict[str, str | None]:
        return {name: asking.written(name, values.get(name)) for name in names_in(WORDS)}

    now = {name: choices.get(name) for name in names_in(WORDS)}
    return written(words) if now in [written(example.words) for example in EXAMPLES] else {}


def _store(name: str, typed: Any) -> None:
    try:
        choices.update((), **{name: asking.written(name, OPTIONS[name].checked(typed) if typed else None)})
    except InputError:
        session.tell(f"That cannot be used. Give {OPTIONS[name].kind.wanted}.", "warning")


def _names(model: ModelEvaluation) -> None:
    predictions, named = (model.all_labels or model.test_rows), dict(model.words.names)
    labels = list_labels(predictions)

    def rename(label: str, name: str) -> None:
        """Names of labels that only another model has are kept."""
        given = dict(asking.parsed("names", choices.get("names") or "[]"))
        kept = {other: text for other, text in given.items() if other != label and text != named.get(label)}
        _store("names", kept | ({label: name} if name.strip() else {}))

    if not named and (offer := suggest_names(predictions)):
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"Call {listed([f'{quoted(label)} {name}' for label, name in offer.items()])}?")
            every = dict(model.options.names or ()) | offer
            st.button("Use these", key="use-names", type="primary", on_click=_store, args=("names", every))
    for place, label in enumerate(labels):
        if len(labels) <= MOST_FIELDS or label == model.label or label in named:
            left, right = st.columns([2, 3], vertical_alignment="center")
            with left:
                show.aside(f"Call {quoted(label)}")
            right.text_input(
                f"Name of class {place + 1}",  # a label would be read as Markdown
                max_chars=LONGEST_NAME,
                label_visibility="collapsed",
                **choices.bind(f"name-{place}", named.get(label, ""), partial(rename, label), label),
            )
    if len(labels) > MOST_FIELDS:
        show.aside("To name another class, pick it in the sidebar.")
