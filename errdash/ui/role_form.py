"""The form that corrects a file's column roles, with a line for each of its models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from errdash.data.layout import Layout
from errdash.schema.assignment import NO_COLUMNS, Roles
from errdash.schema.embeddings import list_vector_columns
from errdash.schema.unknown_labels import NO_UNKNOWN
from errdash.study.correcting import ModelColumns, correct_roles, get_model_columns, split_roles_by_model
from errdash.study.study import Source
from errdash.ui import show
from errdash.ui.jobs import reread
from errdash.ui.session import source_key

ONE_CLASS, MULTI_LABEL, GRADED = KINDS_OF_FILE = ("One class", "Several labels", "Right or wrong")
SCORE_KINDS = {
    "probabilities": "Probabilities",
    "logits": "Logits",
    "confidence": "Confidence in the prediction",
    "score": "A score for one class",
}


@dataclass(frozen=True)
class _Fields:
    columns: list[str]
    tag: str

    def key(self, role: str) -> str:
        return f"{role}-{self.tag}"

    def pick(self, role: str, label: str, value: str | None, explanation: str | None = None) -> None:
        st.session_state.setdefault(self.key(role), value if value in self.columns else None)
        st.selectbox(label, self.columns, None, key=self.key(role), placeholder="None", help=explanation)

    def pick_several(self, role: str, label: str, chosen: Sequence[str], explanation: str | None = None) -> None:
        known = [name for name in chosen if name in self.columns]
        st.multiselect(label, self.columns, known, key=self.key(role), placeholder="None", help=explanation)


def draw_form(source: Source) -> None:
    roles, source_id = source.roles, source_key(source)
    columns = source.upload.columns(roles.sheet) + (source.truth_file.columns() if source.truth_file else [])
    fields = _Fields(list(dict.fromkeys(columns)), source_id)
    rows = source.models[0] if source.models else None
    classes = () if rows is None or rows.is_graded else rows.labels.names if rows.labels else rows.known_classes
    now = KINDS_OF_FILE.index(GRADED if roles.correct else MULTI_LABEL if roles.multi_label else ONE_CLASS)
    kind = st.radio("Each row has", KINDS_OF_FILE, now, key=fields.key("rows"), horizontal=True)
    models = [get_model_columns(model_roles) for model_roles in split_roles_by_model(roles)]
    with st.form(fields.key("roles"), border=False):
        if kind != GRADED:
            truth, flags, order = st.columns(3)
            with truth:
                fields.pick("truth", "True label" if kind == ONE_CLASS else "True labels, as lists", roles.truth)
            with flags:
                fields.pick_several("one_hot", "Or one 0/1 column a class", roles.one_hot)
            order.multiselect(
                "Order of the classes",
                list(dict.fromkeys((*roles.classes, *classes))),
                roles.classes,
                key=fields.key("classes"),
                help="What whole-number labels and unnamed scores count through.",
                placeholder="Detect",
                accept_new_options=True,
            )
        for place, model in enumerate(models):
            _model_line(_Fields(fields.columns, f"{place}-{source_id}"), kind, model, classes, len(models) > 1)
        if kind != MULTI_LABEL:
            for column, role, meaning in zip(st.columns(2), ("wrongness", "sureness"), ("wrong", "right"), strict=True):
                with column:
                    fields.pick_several(role, f"Variants: higher = more likely {meaning}", list_variants(roles, role))
        extras = (
            ("id", "Row id", "Joins a truth file, and pairs the rows of two models."),
            ("model", "Model column", "For stacked models: says which model each row is from. Clear it to pool them."),
            (
                "count",
                "Count",
                "For aggregated tables: how many rows each row stands for. Clear it to count each once.",
            ),
        )
        for column, (role, label, explanation) in zip(st.columns(3), extras, strict=True):
            with column:
                fields.pick(role, label, getattr(roles, role), explanation)
        _draw_contents(source, fields)
        _draw_embedding_and_unknown(source, fields, has_classes=kind == ONE_CLASS)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Apply roles", type="primary", on_click=_apply, args=(source_id, kind, len(models)))
            if kind != GRADED:
                show.aside("Grey values are detected, and follow the columns that you choose.")


def _draw_contents(source: Source, fields: _Fields) -> None:
    sheets = [source.upload.table(source.roles.sheet), *([source.truth_file.table()] if source.truth_file else [])]
    embedded = [name for sheet in sheets for name in sheet.embedded]
    shown = _list_contents(source)
    columns = list(dict.fromkeys([*fields.columns, *embedded, *shown["text"], *shown["media"]]))
    fields = replace(fields, columns=columns)
    text, media = st.columns(2)
    with text:
        fields.pick_several("text", "Text", shown["text"], "What a row says. It is shown, and searched for weak spots.")
    with media:
        explanation = "Paths, ids that files are named after, or the pictures or sounds themselves."
        fields.pick_several("media", "Pictures or sounds", shown["media"], explanation)


def _draw_embedding_and_unknown(source: Source, fields: _Fields, *, has_classes: bool) -> None:
    """Each is offered only where the file has something to choose."""
    sheets = [source.upload.table(source.roles.sheet), *([source.truth_file.table()] if source.truth_file else [])]
    found = (vectors for sheet in sheets for vectors in list_vector_columns(sheet))
    in_use = source.roles.used_columns()
    embeddings = list(dict.fromkeys(vectors.name for vectors in found if in_use.isdisjoint(vectors.columns)))
    shown, places = _list_embedding_and_unknown(source), iter(st.columns(2))
    offers = {
        "embedding": ("Embedding", embeddings, "A vector for each row. Similar rows then help to catch errors."),
        "unknown": (
            "Unknown label",
            _list_unpredicted(source) if has_classes else [],
            "The truth that means none of the model's classes. Its rows are errors, but no class.",
        ),
    }
    for role, (label, offered, explanation) in offers.items():
        if choices := list(dict.fromkeys(filter(None, [shown[role], *offered]))):
            with next(places):
                replace(fields, columns=choices).pick(role, label, shown[role], explanation)


def _list_unpredicted(source: Source) -> list[str]:
    """Return the classes that the model neither scores nor predicts."""
    if not source.models or source.models[0].is_graded or source.models[0].labels:
        return []
    layout = source.models[0].layout
    own = {*(layout.scores.classes if layout.scores else ()), *(layout.pred.meanings.values() if layout.pred else ())}
    classes = source.models[0].classes if len(source.models[0].classes) > 2 else ()
    # Once it is no unknown label, -1 is a missing one, and so among no classes.
    return [name for name in classes if name not in own] or ["-1"] * (source.roles.unknown == NO_UNKNOWN)


def _list_embedding_and_unknown(source: Source) -> dict[str, str | None]:
    layout = source.models[0].layout if source.models else Layout()
    return {"embedding": layout.embedding, "unknown": next(iter(layout.unknown), None)}


def _list_contents(source: Source) -> dict[str, tuple[str, ...]]:
    named = {"text": source.roles.text, "media": source.roles.media}
    shown = {role: () if columns == NO_COLUMNS else columns for role, columns in named.items()}
    return shown | {"media": shown["media"] or tuple(source.models[0].media if source.models else ())}


def _correct(old: Source, shared: dict[str, Any], models: list[ModelColumns], contents: dict[str, Any]) -> Source:
    """Contents, the embedding and the unknown label go on being detected if they were left as they are."""
    for role, shown in _list_contents(old).items():
        shared = shared | {role: getattr(old.asked, role) if contents[role] == shown else contents[role] or NO_COLUMNS}
    for role, name in _list_embedding_and_unknown(old).items():
        shared[role] = getattr(old.asked, role) if contents[role] == name else contents[role] or NO_COLUMNS[0]
    return correct_roles(old, shared, models)


def draw_unanswered_switch(source: Source) -> None:
    """Only where the file has such rows, or they are skipped already."""
    source_id, is_skipping = source_key(source), source.roles.unanswered == "skip"

    def switch() -> None:
        reread(source_id, lambda old: old.with_roles(replace(old.asked, unanswered="wrong" if is_skipping else "skip")))

    if is_skipping or any(model.output.unscored is not None for model in source.models):
        explanation = "Rows without a prediction or a score count as wrong. Skipping them flatters the model."
        key = f"unanswered-{is_skipping}-{source_id}"
        st.toggle("Skip unanswered rows", is_skipping, key=key, help=explanation, on_change=switch)


def _model_line(fields: _Fields, kind: str, model: ModelColumns, classes: Sequence[str], is_named: bool) -> None:
    places = iter(st.columns(is_named + {ONE_CLASS: 4, MULTI_LABEL: 3, GRADED: 2}[kind]))
    if is_named:
        next(places).text_input("Model name", model.name or "", key=fields.key("name"))
    if kind == GRADED:
        with next(places):
            fields.pick("correct", "Right or wrong", model.correct, "1 and 0, true and false, or correct and wrong.")
        with next(places):
            confidence = model.scores[0] if model.kind == "confidence" else None
            fields.pick("confidence", "Chance of being right", confidence, "From 0 to 1, or from 0 to 100.")
        return
    with next(places):
        fields.pick("pred", "Predicted label", model.pred, "Without one, the scores decide.")
    with next(places):
        fields.pick_several("scores", "Score columns", model.scores, "Several scores for one class are several models.")
    next(places).selectbox(
        "Kind of score",
        list(SCORE_KINDS)[: 2 if kind == MULTI_LABEL else None],
        None,
        SCORE_KINDS.__getitem__,
        key=fields.key("kind"),
        placeholder=SCORE_KINDS.get(model.kind or "", "Detect"),
    )
    if kind == ONE_CLASS:
        key, label = fields.key("score_label"), model.score_label or "Detect"
        next(places).selectbox("That class is", classes, None, key=key, placeholder=label, accept_new_options=True)


def _apply(source_id: str, kind: str, models: int) -> None:
    def value(role: str, place: int | None = None) -> Any:
        return st.session_state.get(f"{role}-{source_id}" if place is None else f"{role}-{place}-{source_id}")

    def model(place: int) -> ModelColumns:
        name = (value("name", place) or "").strip() or None
        if kind == GRADED:
            confidence = tuple(filter(None, [value("confidence", place)]))
            return ModelColumns(name, None, value("correct", place), confidence, "confidence")
        scores = tuple(value("scores", place))
        return ModelColumns(name, value("pred", place), None, scores, value("kind", place), value("score_label", place))

    shared = {role: value(role) for role in ("truth", "id", "model", "count")} | {"multi_label": kind == MULTI_LABEL}
    shared |= {role: tuple(value(role) or ()) for role in ("one_hot", "classes", "wrongness", "sureness")}
    contents: dict[str, Any] = {role: tuple(value(role) or ()) for role in ("text", "media")}
    contents |= {role: value(role) for role in ("embedding", "unknown")}
    columns = [model(place) for place in range(models)]
    reread(source_id, partial(_correct, shared=shared, models=columns, contents=contents))


def list_variants(roles: Roles, direction: str) -> tuple[str, ...]:
    """Return the "wrongness" or "sureness" columns of all the file's models."""
    return tuple(dict.fromkeys(column for model in (roles, *roles.others) for column in getattr(model, direction)))
