"""Which text comes next in each queue, from what is ready now. Nothing here waits for a model."""

import random
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from tftm.web.review.advice import Pick
from tftm.web.review.assistant import TEXTS_AHEAD, Assistant
from tftm.web.review.work import Work

QueueName = Literal["useful", "unfitting", "mistakes", "skipped", "search"]

_REFILL_BELOW = TEXTS_AHEAD // 2
_PREPARED_AHEAD = 10


class View(NamedTuple):
    """What one tab is going through."""

    queue: QueueName = "useful"
    search: str = ""
    since: int = 0  # the last event before it opened; texts seen after that are passed over


class Upcoming(NamedTuple):
    picks: list[Pick]
    n_left: int | None = None  # None where the queue has no set end
    pending: bool = False  # The worker may yet bring more.


class Queues:
    def __init__(self, work: Work, assistant: Assistant) -> None:
        self._work, self._assistant = work, assistant
        self._search = lru_cache(4)(work.sheet.search)
        self._shuffled = list(range(len(work.sheet.texts)))
        random.Random(0).shuffle(self._shuffled)

    def upcoming(self, view: View) -> Upcoming:
        match view.queue:
            case "useful":
                found = self._useful()
            case "unfitting":
                found = self._unfitting()
            case "mistakes":
                found = self._mistakes()
            case "skipped":
                found = self._listed(list(self._work.skipped), view.since)
            case "search":
                unlabelled_first = sorted(self._search(view.search), key=self._work.is_labelled)
                found = self._listed(unlabelled_first, view.since)
        if view.queue != "useful":  # whose suggestions come with its picks
            self._assistant.prepare([pick.text for pick in found.picks[:_PREPARED_AHEAD]])
        return found

    def _useful(self) -> Upcoming:
        if picks := self._still_waiting("useful"):
            return Upcoming(picks)
        # Until the worker has chosen, a random draw serves as well as any.
        drawn = list(islice(filter(self._work.is_waiting, self._shuffled), _PREPARED_AHEAD))
        self._assistant.prepare(drawn)
        return Upcoming([Pick(text, at_random=True) for text in drawn])

    def _unfitting(self) -> Upcoming:
        self._refill_if_stale("unfitting")
        return Upcoming(self._still_waiting("unfitting"), pending=self._is_pending("unfitting"))

    def _mistakes(self) -> Upcoming:
        picked = self._assistant.picks.get("mistakes", [])
        picks = [pick for pick in picked if pick.text not in self._work.checked]
        picks = [pick for pick in picks if self._work.is_labelled(pick.text)]
        if not picks:
            self._refill_if_stale("mistakes")
        return Upcoming(picks, len(picks), self._is_pending("mistakes"))

    def _listed(self, texts: list[int], since: int) -> Upcoming:
        left = [text for text in texts if self._work.last_event.get(text, 0) <= since]
        return Upcoming(list(map(Pick, left[:_PREPARED_AHEAD])), len(left))

    def _still_waiting(self, queue: str) -> list[Pick]:
        picked = self._assistant.picks.get(queue, [])
        picks = [pick for pick in picked if self._work.is_waiting(pick.text)]
        if len(picked) == TEXTS_AHEAD and len(picks) < _REFILL_BELOW:  # A short list held them all.
            self._assistant.refill(queue)
        return picks

    def _refill_if_stale(self, queue: str) -> None:
        if self._assistant.picked_by.get(queue, 0) < self._assistant.n_fits:
            self._assistant.refill(queue)

    def _is_pending(self, queue: str) -> bool:
        running = self._assistant.running
        return queue in running or ("fit" in running and not self._assistant.n_fits)
