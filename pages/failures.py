from errdash.schema import side_columns
from errdash.ui import choices, failures, session, show

model = session.model()
tabs = {"spots": "Weak spots", "columns": "By column", "classes": "By class", "rows": "Rows"}
if not model.has_classes:
    del tabs["classes"]
fallback = "classes" if model.has_classes else "rows"
tab = choices.segments(
    "tab", "Show", tabs, "spots" if side_columns.list_searched(model.single_rows.test_rows) else fallback
)
parts = {
    "spots": failures.draw_weak_spots,
    "columns": failures.draw_by_column,
    "classes": failures.draw_by_class,
    "rows": failures.draw_rows,
}

with show.section("Searching…"):
    parts[tab](model)
