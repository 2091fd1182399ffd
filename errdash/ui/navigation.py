"""The pages and their views, as the catalog of analyses gives them."""

from pathlib import Path

import streamlit as st

from errdash.analyses.analysis import Analysis
from errdash.analyses.catalog import ANALYSES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.ui import choices, show

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries app.py and pages/ inside the package; in a clone they stand beside it.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent

NEW_DATA = "new_data"  # the one page besides Data that needs no labelled file
_FIRST_VIEW_LABELS = {"classification": "Threshold", "calibration": "Reliability"}
_GROUP_OF_PAGE = {  # any other page is under "Look closer"
    **dict.fromkeys(("data", "overview"), ""),
    **dict.fromkeys(("classification", "error_detection", "rejection"), "Decide"),
    **dict.fromkeys((NEW_DATA, "report"), "Put to use"),
}


def list_views(page: str) -> list[Analysis]:
    """Return the analyses that a page shows, in the catalog's order."""
    return [analysis for analysis in ANALYSES.values() if analysis.page == page]


def list_pages() -> dict[str, tuple[str, str]]:
    """Return each page's title and icon, which its first analysis gives."""
    pages = {"data": ("Data", "upload_file")}
    for analysis in ANALYSES.values():
        if analysis.page:
            pages.setdefault(analysis.page, (analysis.title, analysis.icon or "analytics"))
    return pages | {NEW_DATA: ("New data", "move_to_inbox"), "report": ("Report", "description")}


def build_page(key: str, title: str, icon: str) -> st.Page:
    """A page needs a file in pages/ only if it has controls of its own."""
    file = APP_FOLDER / "pages" / f"{key}.py"
    return st.Page(
        file if file.exists() else lambda: show.analysis(list_views(key)[0]),
        title=title,
        icon=f":material/{icon}:",
        url_path=key.replace("_", "-"),
        default=key == "data",
    )


def run_page(key: str, page: st.Page, model: ModelEvaluation | None) -> None:
    """Draw the title and the choice of views, and then the page's own layout or a further view."""
    if model is None or not list_views(key):
        page.run()
        return
    first, *further = list_views(key)
    views = {view.key: view for view in (first, *further) if view is first or view.applies(model)}
    view = views[choices.pick(f"{key}_view", views)]
    row = st.container(horizontal=True, vertical_alignment="center", key="title-row")
    with row:
        show.title(first.title, view.subtitle)
    if len(views) > 1:
        labels = {name: other.title for name, other in views.items()}
        labels[first.key] = _FIRST_VIEW_LABELS.get(key, first.title)
        row = st.container(horizontal=True, vertical_alignment="center")
        with row:
            choices.segments(f"{key}_view", "View", labels)
    show.TOOLBAR.set(row)
    if view is first:
        page.run()
    else:
        show.analysis(view)


def draw_menu(pages: dict[str, st.Page]) -> None:
    """Link to these pages. A link holds the choices, so that it also works in a new tab."""
    groups: dict[str, list[st.Page]] = {"": [], "Decide": [], "Look closer": [], "Put to use": []}
    for key, page in pages.items():
        groups[_GROUP_OF_PAGE.get(key, "Look closer")].append(page)
    with st.sidebar.container(key="menu", gap=None):
        for group, members in groups.items():
            if members:
                show.aside(group)
            for page in members:
                st.page_link(page, query_params=choices.as_link(), width="stretch")


def applies(key: str, model: ModelEvaluation) -> bool:
    views = list_views(key)
    return not views or views[0].applies(model)


def open_next(key: str) -> None:
    """For callbacks, which cannot switch pages themselves."""
    st.session_state["next_page"] = key


def open_threshold() -> None:
    choices.update(classification_view=None)
    open_next("classification")
