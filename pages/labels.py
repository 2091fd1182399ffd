from errdash.study.row_keys import NEEDS_SINGLE_ROWS, has_single_rows
from errdash.ui import labels, session, show

evaluation = session.evaluation()
parts = {"suspects": labels.draw_suspects, "sample": labels.draw_sample, "disagreements": labels.draw_disagreements}

if has_single_rows(evaluation.focus.test_rows):
    parts[labels.choose_task(evaluation)](evaluation)
    labels.draw_files(evaluation)
else:
    show.notice(NEEDS_SINGLE_ROWS)
