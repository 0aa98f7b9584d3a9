"""What the page may ask and do, as plain values. Each public method holds the one lock."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, Self

from msgspec import structs

from tftm.data.spelling import tidy
from tftm.errors import UserError
from tftm.web.review.advice import Pick
from tftm.web.review.assistant import Assistant
from tftm.web.review.events import (
    Answered,
    Change,
    HandedOver,
    LabelAdded,
    LabelEdited,
    LabelsMerged,
    Seen,
    Skipped,
    Undone,
)
from tftm.web.review.handover import Handover, plan_handover, private_output
from tftm.web.review.journal import Journal
from tftm.web.review.labelled_sheet import labelled_rows, write_rows
from tftm.web.review.queues import Queues, View
from tftm.web.review.sheet import Sheet
from tftm.web.review.work import Work
from tftm.web.review.worker import Worker

type Json = dict[str, Any]

_MOST_LABELS_COUNTED = 200


class Conflict(Exception):
    """Another tab got there first. `question` is the text as it now stands."""

    def __init__(self, question: Json) -> None:
        super().__init__("Another tab has answered this text.")
        self.question = question


def _locked[**Arguments, Result](
    method: Callable[Concatenate[Session, Arguments], Result],
) -> Callable[Concatenate[Session, Arguments], Result]:
    @wraps(method)
    def call(self: Session, /, *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        with self.lock:
            return method(self, *given, **named)

    return call


class Session:
    def __init__(self, sheet: Sheet, encoder: str | None = None) -> None:
        self.sheet = sheet
        self.journal = Journal(self.sheet.path.with_name(f"{self.sheet.path.name}.review.sqlite"))
        self.work = Work(self.sheet, self.journal)
        self.lock = threading.RLock()
        self._assistant = Assistant(self.work, self.lock, Worker(sheet.texts, encoder))
        self._queues = Queues(self.work, self._assistant)
        self._handover: Handover | None = None

    @_locked
    def __enter__(self) -> Self:
        self._assistant.refit_if_due()
        return self

    def __exit__(self, *exception: object) -> None:
        self._assistant.stop()
        self.journal.close()

    @_locked
    def status(self) -> Json:
        work, assistant = self.work, self._assistant
        handover = self._handover and {
            "folder": str(self._handover.sheet.parent),
            "sheet": self._handover.sheet.name,
            "model": self._handover.model.name,
            "report": self._handover.report.name,
        }
        return {
            "file": self.sheet.path.name,
            "texts": len(self.sheet.texts),
            "labelled": work.n_labelled,
            "skipped": len(work.skipped),
            "uses": work.uses().most_common(_MOST_LABELS_COUNTED),
            "last_event": next(reversed(work.events), 0),
            "catalogue_version": work.catalogue_version,
            "fits": assistant.n_fits,
            "running": sorted(assistant.running),
            "problems": dict(assistant.problems),
            "curve": [structs.asdict(point) for point in work.curve],
            "handover": handover,
        }

    @_locked
    def labels(self) -> Json:
        listed = [
            {
                "key": key,
                "name": entry.name,
                "other_names": entry.other_names,
                "keywords": entry.keywords,
            }
            for key, entry in self.work.catalogue.entries.items()
        ]
        return {"version": self.work.catalogue_version, "labels": listed}

    @_locked
    def next_question(self, view: View) -> Json:
        picks, n_left, pending = self._queues.upcoming(view)
        question = self._question(picks[0]) if picks else None
        return {"question": question, "left": n_left, "pending": pending}

    @_locked
    def question_about(self, text: str, at_random: bool) -> Json:
        """A text again, for suggestions that were not ready when it was first shown."""
        number = self._number_of(text)
        self._assistant.prepare([number])
        return self._question(Pick(number, at_random))

    @_locked
    def answer(
        self, text: str, labels: list[str] | None, queue: str, at_random: bool, revision: int
    ) -> int:
        """No `labels` is a skip. `revision` is the question's. Returns the event's number."""
        number = self._number_of(text)
        seen: Json = {"text": text, "queue": queue, "at_random": at_random}
        if labels is None:
            return self.work.record(Skipped(**seen))
        labels = list(dict.fromkeys(map(self._current_key, labels)))
        standing = self.work.keys_of(number)
        is_stale = revision != self.work.last_event.get(number, 0)
        if is_stale and standing is not None and set(standing) != set(labels):
            raise Conflict(self._question(Pick(number, at_random)))
        return self._record(Answered(labels=labels, **seen))

    @_locked
    def undo(self, event: int | None) -> Json:
        """Take back an event, or else the latest. A text comes again, with the labels it got."""
        work = self.work
        if not work.undoable or (event is not None and event not in work.undoable):
            raise UserError("there is nothing to undo")
        event = work.undoable[-1] if event is None else event
        undone = work.events[event]
        if not isinstance(undone, Seen):
            self._record(Undone(event))
            return {"event": event, "question": None}
        number = self._number_of(undone.text)
        if work.last_event[number] != event:
            raise UserError("another tab has answered that text since")
        self._record(Undone(event))
        question = self._question(Pick(number, undone.at_random))
        if isinstance(undone, Answered):
            question["ticked"] = work.catalogue.all_current(undone.labels)
        return {"event": event, "question": question}

    @_locked
    def add_label(self, name: str, keywords: list[str]) -> Json:
        """A name that is in use gives that label, and adds the keywords to it."""
        name, catalogue = _checked_name(name), self.work.catalogue
        if (key := catalogue.find(name)) is None:
            key = catalogue.unused_key(name)
            return {"key": key, "event": self._record(LabelAdded(key, name, _tidied(keywords)))}
        known = catalogue.entries[key].keywords
        return {"key": key, "event": self.edit_label(key, None, [*known, *keywords])}

    @_locked
    def edit_label(self, key: str, name: str | None, keywords: list[str]) -> int | None:
        key, catalogue = self._current_key(key), self.work.catalogue
        entry = catalogue.entries[key]
        new_name = None if name in (None, entry.name) else _checked_name(name or "")
        new_keywords = None if _tidied(keywords) == _tidied(entry.keywords) else _tidied(keywords)
        if new_name and catalogue.find(new_name) not in (None, key):
            raise UserError(f"there is already a label called {new_name}; merge the two instead")
        if new_name is None and new_keywords is None:
            return None
        return self._record(LabelEdited(key, new_name, new_keywords))

    @_locked
    def merge_labels(self, key: str, into: str) -> int:
        key, into = self._current_key(key), self._current_key(into)
        if key == into:
            raise UserError("a label cannot be merged into itself")
        return self._record(LabelsMerged(key, into))

    @_locked
    def themes(self, anew: bool) -> list[Json]:
        assistant = self._assistant
        if anew or (assistant.themes is None and "themes" not in assistant.problems):
            assistant.themes = None
            assistant.discover_themes()
        return [theme._asdict() for theme in assistant.themes or ()]

    @_locked
    def hand_over(self) -> None:
        """The spreadsheet is written now, and the model and the report in the background."""
        if "handover" in self._assistant.running:
            raise UserError("the last hand-over is still being written")
        handover = plan_handover(self.sheet, self.work.handed_over)
        self.work.record(HandedOver(handover.sheet.name))
        with private_output(handover.sheet) as scratch:
            write_rows(labelled_rows(self.work), scratch, self.sheet.source)
        self._handover = handover
        self._assistant.train_for(handover)

    def _record(self, event: Change | Undone) -> int:
        number = self.work.record(event)
        self._assistant.refit_if_due()
        return number

    def _question(self, pick: Pick) -> Json:
        text, catalogue = self.sheet.texts[pick.text], self.work.catalogue
        candidates: dict[str, Json] = {}
        for label, chosen, probability, spans in self._assistant.candidates.get(pick.text, ()):
            key = catalogue.current(label)
            if key in catalogue.entries and key not in candidates:
                candidates[key] = {
                    "key": key,
                    "chosen": chosen,
                    "probability": probability,
                    "spans": spans,
                }
        standing = self.work.keys_of(pick.text)
        suggested = [key for key, candidate in candidates.items() if candidate["chosen"]]
        return {
            "text": text.key,
            "content": text.content,
            "cells": self.sheet.other_cells(pick.text),
            "copies": len(text.rows),
            "at_random": pick.at_random,
            "revision": self.work.last_event.get(pick.text, 0),
            "candidates": list(candidates.values()),
            "labels": standing,
            "ticked": suggested if standing is None else standing,
        }

    def _number_of(self, text: str) -> int:
        if text not in self.sheet.number_of:
            raise UserError("there is no such text")
        return self.sheet.number_of[text]

    def _current_key(self, key: str) -> str:
        if not self.work.catalogue.knows(key):
            raise UserError("that label is no longer there")
        return self.work.catalogue.current(key)


def _checked_name(name: str) -> str:
    if not tidy(name):
        raise UserError("a label needs a name")
    return tidy(name)


def _tidied(keywords: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(tidy, keywords))))
