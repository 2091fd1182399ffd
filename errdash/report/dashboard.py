"""Opens the dashboard from Python: in a process of its own, which gets the data through a pipe and ends with it."""

import contextlib
import os
import pickle
import subprocess
import sys

from markupsafe import Markup

from errdash.engines.upload import EngineUpload
from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError

_RUNNING: set["Dashboard"] = set()  # or collecting a result would close the pipe, and the dashboard with it


class Dashboard:
    """A dashboard on this machine. It runs until `stop`, or until the Python process that opened it ends."""

    def __init__(self, evaluation: Evaluation, port: int | None) -> None:
        if any(isinstance(source.upload, EngineUpload) for source in evaluation.study.sources):
            raise InputError(
                "The dashboard runs in a process of its own, which cannot reach this engine. "
                "Write the table as Parquet and run `errdash FILE`, or use to_html()."
            )
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from errdash.ui import server; server.serve_piped()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # interrupting a cell must not stop it
        )
        assert process.stdin is not None and process.stdout is not None
        try:
            with contextlib.suppress(BrokenPipeError):  # it has ended, and gives no link below
                sent = (evaluation.study.sources, evaluation.study.reference, evaluation.options, port)
                pickle.dump(sent, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
            answer = process.stdout.readline().decode().strip()
            if not answer.startswith(("http://", "https://")):
                raise InputError(answer or "The dashboard did not start. Run `errdash` in a terminal to see why.")
        except BaseException:
            self.stop()
            raise
        self.url = answer
        _RUNNING.add(self)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """End it, and free its copy of the data."""
        self._process.kill()
        with contextlib.suppress(BrokenPipeError), self._process:  # closes the pipes and waits
            _RUNNING.discard(self)

    def __repr__(self) -> str:
        return f"<errdash dashboard at {self.url}>" if self.is_running else "<errdash dashboard, stopped>"

    def _repr_html_(self) -> str | None:
        link = Markup('<a href="{}" target="_blank" rel="noopener">Open the errdash dashboard</a>').format(self.url)
        return str(link) if self.is_running else None
