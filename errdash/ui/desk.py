"""The route that saves verdicts and deals the next cards. It runs beside the page, so a verdict reruns nothing."""

import hashlib
import json
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from errdash.analyses.rows.queue import Kind, Queue, build_card, line_up
from errdash.data.verdicts import Subject, Verdict, VerdictLog
from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.render.cards import render_queue_macro
from errdash.ui import clips, url_options
from errdash.ui.keeping import Plan
from errdash.ui.open_data import OpenData
from errdash.wording import quoted

PATH = "errdash/desk/{token}"  # relative to the page, so that any prefix carries over
CARDS_AHEAD = 10
CARDS_BEHIND = 3  # that can be undone after a refresh
CLAIM_SECONDS = 300  # for which the rows that one person holds are dealt to others last

Json = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """What the browser asks for: a verdict, or that it be taken back."""

    action: Literal["give", "undo"]
    verdict: Verdict


@dataclass(eq=False)
class Desk:
    """One visitor's place at one queue. It holds no data and needs no session."""

    data: OpenData
    plan: Plan | None  # the project that the first verdict makes, where none is open
    chosen: dict[str, str]  # which evaluate the labels as given
    kind: Kind
    about: str
    classes: tuple[str, ...]
    witnesses: str
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))

    @property
    def person(self) -> str:
        return name_person(self.data.browser)

    def answer(self, request: Json) -> Json:
        try:
            if "save" in request:
                return self.save([self._read_entry(entry) for entry in request["save"]])
            return self.deal(self.line_up(), [_read_subject(card_id) for card_id in request["held"]])
        except InputError as problem:
            return {"problem": problem.message}

    def _read_entry(self, entry: Json) -> Entry:
        key, about = _read_subject(entry["id"])
        label = entry["label"]
        if label is not None and about == self.about and label not in self.classes:
            raise InputError(f"There is no class {quoted(str(label))} in these data.")
        return Entry(entry["action"], Verdict(key, label, about, self.person, bool(entry["settles"]), self.witnesses))

    def save(self, entries: Sequence[Entry]) -> Json:
        """Entries that come again, because the answer was lost on its way, leave the log as it is."""
        project = self._open_to_change()
        for entry in entries:
            if entry.action == "undo":
                project.withdraw_verdict(entry.verdict)
            else:
                project.add_verdict(entry.verdict)
        return {"revision": project.revision, "has_moved": self.data.access is None}

    def _open_to_change(self) -> Project:
        if self.data.access is not None:
            return self.data.access.to_change()
        if self.plan is None:
            raise InputError("These data cannot be kept as a project, so no verdict can be saved here.")
        return self.plan.carry_out(self.data.read)

    def line_up(self) -> tuple[Queue, int]:
        """Return the queue as it stands, and the project's revision that it is at least as new as."""
        revision = 0 if self.data.access is None else self.data.access.to_read().revision
        study = self.data.read()
        if not study.models:
            raise InputError("These data are no longer here. Reload the page.")
        evaluation, _ = url_options.evaluate(study, self.chosen)
        return line_up(evaluation, study.verdicts, self.kind), revision

    def deal(self, lined_up: tuple[Queue, int], held: Sequence[Subject] = ()) -> Json:
        """Return the next cards after those that the browser holds, and how far the work has come."""
        queue, revision = lined_up
        waiting = queue.waiting
        waiting = waiting[~np.isin(waiting, queue.find_places(held))]
        with _claiming:
            is_claimed = np.isin(waiting, queue.find_places(self._list_claims_of_others()))
            # Those that others hold still come before the point to stop at, in case they have walked away.
            turn = 2 * (waiting >= queue.stop) + is_claimed
            places = waiting[np.argsort(turn, kind="stable")[:CARDS_AHEAD]].tolist()
            self._claim([*held, *queue.name_subjects(places)])
        cards = [self._write_card(queue, place) for place in places]
        progress = {"revision": revision, "done": queue.done, "goal": queue.stop}
        return {"cards": cards, "has_more": len(waiting) > len(places)} | progress

    def list_behind(self, queue: Queue, log: VerdictLog) -> list[Json]:
        """Return the cards of this person's last verdicts."""
        mine = [verdict.subject for verdict in log.verdicts if verdict.by == self.person and not verdict.settles]
        places = [] if queue.kind == "disagreements" else queue.find_places(mine[-CARDS_BEHIND:])
        return [self._write_card(queue, place) for place in places]

    def _write_card(self, queue: Queue, place: int) -> Json:
        card = build_card(queue, place, self.person)
        handle = self.data.view_handle if self.data.access else self.data.handle or ""
        html = render_queue_macro("card", card, partial(clips.locate_in, handle, self.data.visitor))
        facts = {name: getattr(card, name) for name in ("id", "number", "given", "suggested", "is_past_stop")}
        return facts | {"html": html}

    def _list_claims_of_others(self) -> list[Subject]:
        for key in [key for key, claim in _claims.items() if claim.ends < time.monotonic()]:
            del _claims[key]
        folder = None if self.data.access is None else self.data.access.folder
        others = [claim for key, claim in _claims.items() if key[0] == folder and key[1] != self.person]
        return [subject for claim in others for subject in claim.subjects]

    def _claim(self, subjects: list[Subject]) -> None:
        if self.data.access is not None:
            _claims[self.data.access.folder, self.person] = _Claim(subjects, time.monotonic() + CLAIM_SECONDS)


@dataclass(frozen=True)
class _Claim:
    subjects: list[Subject]
    ends: float


_claiming = threading.Lock()
_claims: dict[tuple[Path, str], _Claim] = {}  # by project and person
# Only its session holds a desk, so its address ends when the session does.
_DESKS: WeakValueDictionary[str, Desk] = WeakValueDictionary()


def name_person(browser: str) -> str:
    """Return what the log calls a browser. Its secret, which proves its rights, cannot be worked out from that."""
    return "Checker " + hashlib.sha256(f"checker {browser}".encode()).hexdigest()[:6]


def open_desk(desk: Desk, earlier: list[Desk]) -> Desk:
    """Return the desk under its address, or an earlier one that is just like it."""
    twins = (other for other in earlier if vars(replace(desk, token=other.token)) == vars(other))
    desk = next(twins, desk)
    _DESKS[desk.token] = desk
    return desk


def _read_subject(card_id: str) -> Subject:
    key, about = map(str, json.loads(card_id))
    return key, about


async def receive(request: Request) -> Response:
    desk = _DESKS.get(request.path_params["token"])
    if desk is None:
        return JSONResponse({"problem": "The server no longer knows this page. Reload it."}, 404)
    try:
        return JSONResponse(await run_in_threadpool(desk.answer, await request.json()))
    except (ValueError, KeyError, TypeError):
        return JSONResponse({"problem": "The server could not read the request. Reload the page."}, 400)
