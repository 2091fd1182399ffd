from errdash.ui import sources

sources.page()
