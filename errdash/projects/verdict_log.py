"""A project's verdicts and draws in its database. Nothing here reads a version."""

import sqlite3
from collections.abc import Sequence

from errdash.data.verdicts import Draw, Verdict, VerdictLog
from errdash.projects.writing import LONGEST_NAME, check_text


def read_log(db: sqlite3.Connection) -> VerdictLog:
    verdicts = db.execute("SELECT row_key, label, about, person, settles, witnesses FROM verdicts ORDER BY id")
    draws = db.execute("SELECT row_key, stratum, about FROM draws ORDER BY id")
    return VerdictLog(
        tuple(
            Verdict(key, label, about, by, bool(settles), witnesses)
            for key, label, about, by, settles, witnesses in verdicts
        ),
        tuple(Draw(*row) for row in draws),
    )


def insert_verdicts(db: sqlite3.Connection, verdicts: Sequence[Verdict]) -> None:
    rows = [
        (
            each.row_key,
            each.label,
            each.about,
            check_text(each.by, "A name", LONGEST_NAME),
            each.settles,
            each.witnesses,
        )
        for each in verdicts
    ]
    db.executemany(
        "INSERT INTO verdicts (row_key, label, about, person, settles, witnesses) VALUES (?, ?, ?, ?, ?, ?)", rows
    )


def insert_draws(db: sqlite3.Connection, draws: Sequence[Draw]) -> None:
    rows = [(draw.row_key, int(draw.stratum), draw.about) for draw in draws]
    db.executemany("INSERT OR IGNORE INTO draws (row_key, stratum, about) VALUES (?, ?, ?)", rows)


def merge_log(db: sqlite3.Connection, log: VerdictLog) -> int:
    """Add what the project lacks of this log, and return the number of new verdicts."""
    held = read_log(db)
    new = held.merge(log).verdicts[len(held.verdicts) :]
    insert_verdicts(db, new)
    insert_draws(db, log.draws)
    return len(new)


def is_latest(db: sqlite3.Connection, verdict: Verdict) -> bool:
    """Return whether the last thing said of its row is this very verdict."""
    query = "SELECT label, person, settles FROM verdicts WHERE row_key = ? AND about = ? ORDER BY id DESC LIMIT 1"
    return db.execute(query, verdict.subject).fetchone() == (verdict.label, verdict.by, verdict.settles)


def delete_verdict_like(db: sqlite3.Connection, verdict: Verdict) -> None:
    last = "SELECT max(id) FROM verdicts WHERE row_key = ? AND about = ? AND person = ? AND settles = ?"
    db.execute(f"DELETE FROM verdicts WHERE id = ({last})", (*verdict.subject, verdict.by, verdict.settles))
