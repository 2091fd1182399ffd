"""The process behind `Result.show`. It reads the data from its parent, and writes back a link or a problem."""

import os
import pickle
import sys
import threading
from dataclasses import replace
from urllib.parse import urlencode

from errdash.data.dataset import with_own_cache
from errdash.problems import InputError
from errdash.study.study import Study
from errdash.ui import asking, server
from errdash.ui.store import STORE


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sources, options, port = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    study = Study(tuple(replace(source, models=tuple(map(with_own_cache, models))) for source, models in sources))
    # Only the link leads to the data: a notebook's machine often has other users.
    query = urlencode({"data": STORE.put(study, pinned=True)} | asking.choices_for(options))

    def answer(text: str) -> None:
        print(text, file=to_parent, flush=True)

    try:
        server.serve(None, None, port, [], lambda link: answer(f"{link}overview?{query}"))
    except InputError:
        answer(f"Cannot listen on {'any of the usual ports' if port is None else f'port {port}'}. Give another port.")


if __name__ == "__main__":
    main()
