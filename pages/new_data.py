from errdash.analyses.new_data import present as topic
from errdash.ui import new_data, session, show, sources

show.title("New data", topic.QUESTION)
new_data.page(session.current())
sources.undo_and_forget()
