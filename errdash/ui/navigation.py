"""The pages, in order and in groups."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from errdash.analyses.catalog import ANALYSES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.ui.server import APP_FOLDER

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


def page(key: str, visible: bool = True) -> StreamlitPage:
    title, icon = PAGES[key]
    return st.Page(
        APP_FOLDER / "pages" / f"{key}.py",
        title=title,
        icon=f":material/{icon}:",
        url_path=key.replace("_", "-"),
        default=key == "data",
        visibility="visible" if visible else "hidden",
    )


def menu(pages: dict[str, StreamlitPage]) -> StreamlitPage:
    return st.navigation({group: [pages[key] for key in keys] for group, keys in GROUPS.items()}, expanded=True)


def applies(key: str, model: ModelEvaluation) -> bool:
    return all(topic.applies(model) for topic in ANALYSES.values() if topic.page == key)


def open_next(key: str) -> None:
    """For callbacks, which cannot switch pages themselves."""
    st.session_state["next_page"] = key
