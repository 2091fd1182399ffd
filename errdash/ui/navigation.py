"""The pages, in order and in groups."""

from pathlib import Path

import streamlit as st

from errdash.analyses.catalog import ANALYSES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.ui import choices, show

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries app.py and pages/ inside the package; in a clone they stand beside it.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent

NEW_DATA = "new_data"  # the one page besides Data that needs no labelled file
PAGES = {
    "data": ("Data", "upload_file"),
    **{topic.page: (topic.title, topic.icon) for topic in ANALYSES.values() if topic.page},
    NEW_DATA: ("New data", "move_to_inbox"),
    "report": ("Report", "description"),
}
GROUPS = {
    "": ("data", "overview"),
    "Decide": ("classification", "error_detection", "rejection"),
    "Look closer": ("calibration", "failures", "compare"),
    "Put to use": (NEW_DATA, "report"),
}


def page(key: str) -> st.Page:
    title, icon = PAGES[key]
    return st.Page(
        APP_FOLDER / "pages" / f"{key}.py",
        title=title,
        icon=f":material/{icon}:",
        url_path=key.replace("_", "-"),
        default=key == "data",
    )


def draw_menu(pages: dict[str, st.Page]) -> None:
    """Link to these pages. A link holds the choices, so that it also works in a new tab."""
    query = choices.everything()
    with st.sidebar.container(key="menu", gap=None):
        for group, keys in GROUPS.items():
            listed = [pages[key] for key in keys if key in pages]
            if listed:
                show.aside(group)
            for target in listed:
                st.page_link(target, query_params=query, width="stretch")


def applies(key: str, model: ModelEvaluation) -> bool:
    return all(topic.applies(model) for topic in ANALYSES.values() if topic.page == key)


def open_next(key: str) -> None:
    """For callbacks, which cannot switch pages themselves."""
    st.session_state["next_page"] = key
