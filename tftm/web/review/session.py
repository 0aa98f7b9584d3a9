"""One running review: everything that the page can ask for or change."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, Self, TypedDict

from msgspec import structs

from tftm.data.spelling import tidy
from tftm.errors import UserError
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
from tftm.web.review.handover import (
    Handover,
    labelled_rows,
    plan_handover,
    private_output,
    write_rows,
)
from tftm.web.review.journal import Journal
from tftm.web.review.learner_process import LearnerProcess
from tftm.web.review.messages import QueuedText
from tftm.web.review.queues import Queues, QueueView
from tftm.web.review.sheet import Sheet
from tftm.web.review.work import Work

type Reply = dict[str, object]  # is sent to the page as JSON

_MAX_LABELS_COUNTED = 200  # The status gives counts for this many of the commonest labels.


class OfferedLabel(TypedDict):
    """A `Candidate` as the page gets it."""

    key: str
    chosen: bool
    probability: float | None
    spans: list[tuple[int, int]]


class Question(TypedDict):
    """A text to label, with all that the page shows beside it."""

    text: str  # the text's key
    content: str
    cells: list[tuple[str, str]]  # (column, value) for the rest of its row
    copies: int  # how many rows hold it
    at_random: bool
    revision: int  # the number of its latest event, by which a conflict is noticed
    candidates: list[OfferedLabel]
    labels: list[str] | None  # the keys of the labels that it has now
    ticked: list[str]  # the keys of the labels that are ticked when it appears


class AnswerConflict(Exception):
    """Another tab has answered the text first. `question` shows the text as it now stands."""

    def __init__(self, question: Question) -> None:
        super().__init__("Another tab has answered this text.")
        self.question = question


def _locked[**Arguments, Result](
    method: Callable[Concatenate[Session, Arguments], Result],
) -> Callable[Concatenate[Session, Arguments], Result]:
    """Make a method hold the session's lock while it runs."""

    @wraps(method)
    def call(self: Session, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with self.lock:
            return method(self, *args, **kwargs)

    return call


class Session:
    """A review of one sheet. Leaving its `with` block stops the learner and closes the journal.

    Requests arrive on several threads, so every public method holds `lock`. Texts and labels are
    given by their keys.
    """

    def __init__(self, sheet: Sheet, encoder: str | None = None) -> None:
        self.sheet = sheet
        self.journal = Journal(self.sheet.path.with_name(f"{self.sheet.path.name}.review.sqlite"))
        self.work = Work(self.sheet, self.journal)
        self.lock = threading.RLock()
        self._assistant = Assistant(self.work, self.lock, LearnerProcess(sheet.texts, encoder))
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
    def status(self) -> Reply:
        """Return the progress of the review and of its background jobs."""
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
            "uses": work.label_counts().most_common(_MAX_LABELS_COUNTED),
            "last_event": next(reversed(work.events), 0),
            "catalogue_version": work.codebook_version,
            "fits": assistant.n_fits,
            "running": sorted(assistant.running),
            "problems": dict(assistant.problems),
            "curve": [structs.asdict(point) for point in work.curve],
            "handover": handover,
        }

    @_locked
    def labels(self) -> Reply:
        listed = [
            {
                "key": key,
                "name": entry.name,
                "other_names": entry.other_names,
                "keywords": entry.keywords,
            }
            for key, entry in self.work.codebook.entries.items()
        ]
        return {"version": self.work.codebook_version, "labels": listed}

    @_locked
    def next_question(self, view: QueueView) -> Reply:
        picks, n_left, pending = self._queues.upcoming(view)
        question = self._question(picks[0]) if picks else None
        return {"question": question, "left": n_left, "pending": pending}

    @_locked
    def question_about(self, text: str, at_random: bool) -> Question:
        """Return a text again, with suggestions that were not ready when it was first shown."""
        number = self._number_of(text)
        self._assistant.prepare([number])
        return self._question(QueuedText(number, at_random))

    @_locked
    def answer(
        self, text: str, labels: list[str] | None, queue: str, at_random: bool, revision: int
    ) -> int:
        """Record a text's labels, or a skip if `labels` is None. Return the event's number.

        `revision` is that of the question that is answered. If another tab has given the text other
        labels since then, `AnswerConflict` is raised.
        """
        number = self._number_of(text)
        if labels is None:
            return self.work.record(Skipped(text=text, queue=queue, at_random=at_random))
        labels = list(dict.fromkeys(map(self._current_key, labels)))
        current_keys = self.work.keys_of(number)
        is_stale = revision != self.work.last_event.get(number, 0)
        if is_stale and current_keys is not None and set(current_keys) != set(labels):
            raise AnswerConflict(self._question(QueuedText(number, at_random)))
        return self._record(Answered(labels=labels, text=text, queue=queue, at_random=at_random))

    @_locked
    def undo(self, event: int | None) -> Reply:
        """Undo an event, by default the latest. Its text comes back, ticked as it was."""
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
        question = self._question(QueuedText(number, undone.at_random))
        if isinstance(undone, Answered):
            question["ticked"] = work.codebook.all_current(undone.labels)
        return {"event": event, "question": question}

    @_locked
    def add_label(self, name: str, keywords: list[str]) -> Reply:
        """Add a label. If the name is in use, add the keywords to that label instead."""
        name, codebook = _checked_name(name), self.work.codebook
        if (key := codebook.find(name)) is None:
            key = codebook.unused_key(name)
            return {
                "key": key,
                "event": self._record(LabelAdded(key, name, _tidy_keywords(keywords))),
            }
        known = codebook.entries[key].keywords
        return {"key": key, "event": self.edit_label(key, None, [*known, *keywords])}

    @_locked
    def edit_label(self, key: str, name: str | None, keywords: list[str]) -> int | None:
        """Set a label's name and keywords. Return the event's number, or None for no change."""
        key, codebook = self._current_key(key), self.work.codebook
        entry = codebook.entries[key]
        new_name = None if name is None or name == entry.name else _checked_name(name)
        keywords = _tidy_keywords(keywords)
        new_keywords = None if keywords == _tidy_keywords(entry.keywords) else keywords
        if new_name and codebook.find(new_name) not in (None, key):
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
    def themes(self, anew: bool) -> list[Reply]:
        """Return the themes that are ready. Start a search on the first call, or if `anew`."""
        assistant = self._assistant
        if anew or (assistant.themes is None and "themes" not in assistant.problems):
            assistant.themes = None
            assistant.discover_themes()
        return [theme._asdict() for theme in assistant.themes or ()]

    @_locked
    def hand_over(self) -> None:
        """Write the labelled spreadsheet now, and the model and the report in the background."""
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

    def _question(self, pick: QueuedText) -> Question:
        text, codebook = self.sheet.texts[pick.text], self.work.codebook
        candidates: dict[str, OfferedLabel] = {}
        for label, chosen, probability, spans in self._assistant.candidates.get(pick.text, ()):
            key = codebook.current(label)
            if key in codebook.entries and key not in candidates:
                candidates[key] = {
                    "key": key,
                    "chosen": chosen,
                    "probability": probability,
                    "spans": spans,
                }
        current_keys = self.work.keys_of(pick.text)
        suggested = [key for key, candidate in candidates.items() if candidate["chosen"]]
        return {
            "text": text.key,
            "content": text.content,
            "cells": self.sheet.other_cells(pick.text),
            "copies": len(text.rows),
            "at_random": pick.at_random,
            "revision": self.work.last_event.get(pick.text, 0),
            "candidates": list(candidates.values()),
            "labels": current_keys,
            "ticked": suggested if current_keys is None else current_keys,
        }

    def _number_of(self, text: str) -> int:
        if text not in self.sheet.number_of:
            raise UserError("there is no such text")
        return self.sheet.number_of[text]

    def _current_key(self, key: str) -> str:
        if not self.work.codebook.knows(key):
            raise UserError("that label is no longer there")
        return self.work.codebook.current(key)


def _checked_name(name: str) -> str:
    if not tidy(name):
        raise UserError("a label needs a name")
    return tidy(name)


def _tidy_keywords(keywords: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(tidy, keywords))))
