"""A table's copy holds what the page shows."""

import re

from errdash.ui.store import STORE
from tests.report.test_exports import unpack
from tests.support.data import binary, study_of
from tests.support.pages import html_of, opened


def test_a_copy_for_reading_has_only_the_columns_beside_its_button():
    app = opened("error_detection", STORE.put(study_of({"m": binary()})))
    controls = re.findall('data-file="m-scoring-variants" data-texts="(.*?)"', " ".join(map(html_of, app.main)))
    shown, folded = map(unpack, controls)
    for kind in ("LaTeX", "Markdown"):
        assert "AUGRC" not in shown[kind] and "AUGRC" in folded[kind]
    assert "AUGRC" in shown["CSV"]
