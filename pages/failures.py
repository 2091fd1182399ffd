from errdash.analyses.failures.present import ANALYSIS
from errdash.schema import side_columns
from errdash.ui import choices, failures, rows, session, show

model = session.view()
show.title(ANALYSIS.title, ANALYSIS.question)

tabs = {"spots": "Weak spots", "columns": "By column", "classes": "By class", "rows": "Rows"}
if not model.has_classes:
    del tabs["classes"]
fallback = "classes" if model.has_classes else "rows"
tab = choices.segments(
    "tab", "View", tabs, "spots" if side_columns.list_usable(model.single_rows.test_rows) else fallback
)
parts = {
    "spots": failures.weak_spots,
    "columns": failures.by_column,
    "classes": failures.by_class,
    "rows": rows.browser,
}

with show.section("Searching…"):
    parts[tab](model)
