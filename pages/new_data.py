from errdash.analyses.new_data import present as topic
from errdash.ui import data_page, new_data, session, show

show.title("New data", topic.QUESTION)
new_data.draw_page(session.current())
data_page.offer_undo_and_forget()
