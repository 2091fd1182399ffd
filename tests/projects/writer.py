"""A process that adds versions to a project, and prints each one that was confirmed. test_accidents.py runs it.

Usage: writer.py FOLDER FIRST LAST ACCIDENT. With an accident, the last version meets it.
"""

import os
import resource
import sys
import time

from errdash.problems import InputError
from errdash.projects import writing
from errdash.projects.project import Project
from errdash.schema.assignment import Roles
from errdash.study.study import Source
from tests.support.weeks import sent, week


def wait_to_be_killed(*_):
    print("now", flush=True)
    time.sleep(60)


def change_much_and_wait(db):
    """More than SQLite's cache holds, so the database itself is half written, as in the middle of a commit."""
    db.execute("PRAGMA cache_size = 1")
    db.execute("UPDATE versions SET name = name || hex(randomblob(100000))")
    wait_to_be_killed()


def prepare(accident):
    if accident == "killed in the file":
        os.fsync = wait_to_be_killed
    elif accident == "killed in the database":
        writing.count_change = change_much_and_wait
    elif accident.isdecimal():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(accident), int(accident)))


folder, first, last, accident = sys.argv[1:]
sources = [Source.read(sent(week(number), f"week{number}.csv"), Roles()) for number in range(int(first), int(last) + 1)]
print("ready", flush=True)
sys.stdin.readline()
for source in sources:
    if source is sources[-1]:
        prepare(accident)
    try:
        [added] = Project.at(folder).add_sources([source])
        Project.at(folder).update_choices({f"by {first}": added.name})
    except InputError as problem:
        sys.exit(problem.message)
    print(added.name, added.is_new, flush=True)
