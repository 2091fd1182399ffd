import pytest

from errdash import api, cli
from errdash.wording import count


def test_a_crash_has_its_own_status_and_shows_its_traceback(monkeypatch, capsys):
    monkeypatch.setattr(api, "evaluate", lambda *files, **options: 1 / 0)
    assert cli.main(["report", "predictions.csv", "--json"]) == 3
    printed = capsys.readouterr()
    message, *rest = printed.err.splitlines()
    assert message.startswith("errdash: crashed with ZeroDivisionError") and rest[0].startswith("Traceback")
    assert not printed.out


@pytest.mark.parametrize(
    ("rows", "text"),
    [(3475.131, "3,475 rows"), (3.6, "4 rows"), (1.2, "1 row"), (0.3, "<1 row"), (0, "0 rows"), (-1e-12, "0 rows")],
)
def test_a_weighted_count_reads_as_whole_rows(rows, text):
    assert count(rows, "row") == text
