from errdash.evaluation import side_columns
from errdash.ui import choices, failures, rows, session, show

view = session.view()
show.title("Failures", "Where does it go wrong?")

tabs = {"spots": "Weak spots", "columns": "By column", "classes": "By class", "rows": "Rows"}
tab = choices.segments("tab", "View", tabs, "spots" if side_columns.usable(view.model) else "classes")
parts = {
    "spots": failures.weak_spots,
    "columns": failures.by_column,
    "classes": failures.by_class,
    "rows": rows.browser,
}

with show.section("Searching…"):
    parts[tab](view)
