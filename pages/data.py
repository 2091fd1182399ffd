from errdash.ui import data_page

data_page.draw_page()
