"""The Data page: how each file was understood, and the controls that correct it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from errdash.evaluation.study import Source, Study
from errdash.problems import InputError
from errdash.reading import Roles
from errdash.topics import sources as described
from errdash.ui import choices, jobs, loading, session, show, versions
from errdash.wording import count, quoted

SCORE_KINDS = {
    "probabilities": "Probabilities, one for each class",
    "logits": "Logits, one for each class",
    "confidence": "Confidence in the predicted class",
    "score": "A score for one class (several are several models)",
}
MOST_PREVIEW_COLUMNS = 60


def page() -> None:
    study = session.current().study
    if not study.sources:
        loading.welcome(_undo_and_forget)
        return
    show.title("Data", "What was read, and how was it understood?")
    for place, source in sorted(enumerate(study.sources), key=lambda pair: pair[1].question is None):
        with st.container(border=True, key=f"source-{place}", gap="xsmall"):
            _card(study, place, source)
    loading.drop_zone("Add another model to compare")
    with st.expander("Or add an example", type="compact"):
        loading.example_cards()
    _undo_and_forget()


def _undo_and_forget() -> None:
    if choices.get("data") is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Forget this data", icon=":material/delete:"):
            show.aside(
                "This deletes the files, removed ones too, from the server, for everyone who has a link to them."
            )
            st.button("Forget it now", type="primary", on_click=versions.forget, key="forget")
        if versions.before_removal():
            st.button("Undo the removal", icon=":material/undo:", on_click=versions.undo_removal, key="undo")
            show.aside("Earlier links still open the removed file.")


def _identity(source: Source) -> str:
    """A callback that held the source itself would keep it in memory after it was forgotten."""
    return f"{id(source)}-{source.upload.checksum[:8]}"


def _card(study: Study, place: int, source: Source) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show.heading(f"{source.upload.name} · {count(source.upload.row_count(source.roles.sheet), 'row')}")
        own = _identity(source)
        st.button(
            "Remove", key=f"remove-{own}", type="tertiary", icon=":material/close:", on_click=_remove, args=(own,)
        )
    if source.question:
        show.notice(source.question, "warning")
    else:
        show.pairs(described.roles(source))
    for check in source.checks:
        show.notice(check.finding, check.level, check.remedy)
    # The keys follow the reading, so that the controls start afresh whenever it changes.
    tag = f"{place}-{hash((source.upload.checksum, source.roles, source.truth_file is None))}"
    if len(source.upload.sheets) > 1:
        sheets, key = source.upload.sheets, f"sheet-{tag}"
        index = sheets.index(source.upload.sheet_name(source.roles.sheet))
        st.selectbox("Sheet", sheets, index, key=key, on_change=_choose_sheet, args=(place, key), width=320)
    with st.expander("Change the column roles", expanded=source.question is not None, type="compact"):
        _role_form(place, source, tag)
    with st.expander(
        "Take the true labels from another file", expanded="truth-file" in (source.question or ""), type="compact"
    ):
        _truth_file(study, place, source)
    with st.expander("First rows", expanded=source.question is not None, type="compact"):
        show.rows(source.upload.preview(source.roles.sheet, 8).iloc[:, :MOST_PREVIEW_COLUMNS], f"preview-{tag}")


def _role_form(place: int, source: Source, tag: str) -> None:
    roles = source.roles
    columns = source.upload.columns(roles.sheet)
    columns = list(dict.fromkeys(columns + (source.truth_file.columns() if source.truth_file else [])))
    kind = next((kind for kind in SCORE_KINDS if getattr(roles, kind)), "score")
    classes = list(source.models[0].predictions.classes) if source.models else []

    def one(role: str, label: str, explanation: str | None = None) -> None:
        value = getattr(roles, role)
        st.session_state.setdefault(f"{role}-{tag}", value if value in columns else None)
        st.selectbox(label, columns, None, key=f"{role}-{tag}", placeholder="None", help=explanation)

    def several(role: str, label: str, chosen: tuple[str, ...]) -> None:
        st.multiselect(
            label, columns, [name for name in chosen if name in columns], key=f"{role}-{tag}", placeholder="None"
        )

    with st.form(f"roles-{tag}", border=False):
        labels, scores, extras = st.columns(3)
        with labels:
            one("truth", "True label")
            one("pred", "Predicted label", "Without one, the likeliest class counts as the prediction.")
            one("id", "Row id", "Joins a truth file, and pairs the rows of two models.")
        with scores:
            several("scores", "Score columns", roles.score_columns)
            kinds = list(SCORE_KINDS)
            st.selectbox("They hold", kinds, kinds.index(kind), format_func=SCORE_KINDS.__getitem__, key=f"kind-{tag}")
            st.session_state.setdefault(
                f"score_label-{tag}", roles.score_label if roles.score_label in classes else None
            )
            st.selectbox(
                "A score for one class is for",
                classes,
                None,
                key=f"score_label-{tag}",
                placeholder="Detect",
                accept_new_options=True,
            )
        with extras:
            several("wrongness", "Variants: higher = more likely wrong", roles.wrongness)
            several("sureness", "Variants: higher = more likely right", roles.sureness)
            one("count", "Count", "For aggregated tables: how many rows each row stands for.")
        st.form_submit_button("Apply roles", type="primary", on_click=_apply_roles, args=(place, tag))


def _truth_file(study: Study, place: int, source: Source) -> None:
    def join(loads: list[loading.Load]) -> None:
        _reread(place, lambda old: Source.read(old.upload, _without_truth(old), loads[0]()))

    loading.uploader("Joined by id, or else by position", f"truth-{place}", join, several=False)
    others = {at: one.upload.name for at, one in enumerate(study.sources) if one is not source}
    if others:
        key, label = f"labels-{place}-{len(others)}", "Or use a file that is already loaded"
        names = {at: f"{at + 1}. {name}" for at, name in others.items()}
        st.selectbox(
            label, names, None, format_func=names.__getitem__, key=key, on_change=_use_loaded, args=(place, key)
        )


def _without_truth(source: Source) -> Roles:
    return replace(source.asked, truth=None, one_hot=(), exact=False)


def _reread(place: int, read: Callable[[Source], Source], used_up: Source | None = None, strict: bool = True) -> None:
    """A reading that worked is never given up for one that fails."""
    sources = versions.study().sources
    if place >= len(sources):  # the data expired meanwhile
        return
    old = sources[place]

    def work(_: jobs.Progress) -> jobs.Edit:
        new = read(old)
        if strict and new.question and not old.question:
            raise InputError(f"{new.question} The file is still read as before.")
        spent = used_up if used_up and used_up.question and not new.question else None
        return lambda study: jobs.Outcome((study.replacing(spent) if spent else study).replacing(old, new))

    jobs.start("Reading", work, then_open="overview" if old.question else None)


def _apply_roles(place: int, tag: str) -> None:
    given: dict[str, Any] = {role: st.session_state[f"{role}-{tag}"] for role in ("truth", "pred", "id", "count")}
    given |= {role: tuple(st.session_state[f"{role}-{tag}"]) for role in ("wrongness", "sureness")}
    kind, scores = st.session_state[f"kind-{tag}"], tuple(st.session_state[f"scores-{tag}"])
    if kind == "confidence" and len(scores) > 1:
        versions.tell("A confidence is one column. Choose only one, or say that the columns hold probabilities.")
        return
    given |= {"probabilities": (), "logits": (), "score": (), "confidence": None}
    given[kind] = next(iter(scores), None) if kind == "confidence" else scores
    given["score_label"] = st.session_state[f"score_label-{tag}"] if kind == "score" else None
    _reread(place, partial(_with_roles, given))


def _with_roles(given: dict[str, Any], old: Source) -> Source:
    """Answering a question leaves the rest to be detected; clearing a role, or editing a reading, does not."""
    cleared = any(getattr(old.roles, role) and not value for role, value in given.items())
    return Source.read(old.upload, replace(old.roles, **given, exact=cleared or not old.question), old.truth_file)


def _choose_sheet(place: int, key: str) -> None:
    roles = Roles(sheet=st.session_state[key])
    _reread(place, lambda old: Source.read(old.upload, roles, old.truth_file), strict=False)


def _use_loaded(place: int, key: str) -> None:
    sources, at = versions.study().sources, st.session_state[key]
    if at is not None and at < len(sources):
        labels = sources[at].truth_file or sources[at].upload
        _reread(place, lambda old: Source.read(old.upload, _without_truth(old), labels), sources[at])


def _remove(identity: str) -> None:
    study = versions.study()
    source = next((source for source in study.sources if _identity(source) == identity), None)
    if source is None:
        return
    shown = next(
        (model for model in study.models if model.name == choices.get("model")), next(iter(study.models), None)
    )
    jobs.apply(lambda latest: jobs.Outcome(latest.replacing(source)))
    left = study.replacing(source).models
    if same := [model for model in left if shown and model.memo is shown.memo]:
        choices.update(model=same[0].name)  # "model (2)" becomes "model"
    else:
        choices.update(model=None)
        if left:
            versions.tell(f"The pages now show {quoted(left[0].name)}.", "info")
