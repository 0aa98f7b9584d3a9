"""Decides which text comes next in each of the page's queues, without waiting for a model.

useful:    the unlabelled texts that the model would learn most from, and some random ones
unfitting: the unlabelled texts that no label seems to fit
mistakes:  the labelled texts whose labels the model doubts
skipped:   the texts that the user skipped
search:    the texts that hold the words of a query
"""

import random
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from tftm.web.review.assistant import TEXTS_AHEAD, Assistant
from tftm.web.review.messages import QueuedText
from tftm.web.review.work import Work

QueueName = Literal["useful", "unfitting", "mistakes", "skipped", "search"]

_REFILL_BELOW = TEXTS_AHEAD // 2  # A queue with fewer texts left is filled again.
_PREPARED_AHEAD = 10  # Suggestions are computed in advance for this many texts.


class QueueView(NamedTuple):
    """The queue that one browser tab is going through."""

    queue: QueueName = "useful"
    search: str = ""
    since: int = 0  # the last event before the queue was opened; texts seen later are left out


class Upcoming(NamedTuple):
    """The next texts of a queue."""

    picks: list[QueuedText]
    n_left: int | None = None  # None where the queue has no set end
    pending: bool = False  # whether the learner may still add texts


class Queues:
    """Serves each queue from the assistant's latest results, and asks it for more in time."""

    def __init__(self, work: Work, assistant: Assistant) -> None:
        self._work, self._assistant = work, assistant
        self._search = lru_cache(4)(work.sheet.search)
        self._shuffled = list(range(len(work.sheet.texts)))
        random.Random(0).shuffle(self._shuffled)

    def upcoming(self, view: QueueView) -> Upcoming:
        match view.queue:
            case "useful":
                upcoming = self._useful()
            case "unfitting":
                upcoming = self._unfitting()
            case "mistakes":
                upcoming = self._mistakes()
            case "skipped":
                upcoming = self._from_list(list(self._work.skipped), view.since)
            case "search":
                unlabelled_first = sorted(self._search(view.search), key=self._work.is_labelled)
                upcoming = self._from_list(unlabelled_first, view.since)
        if view.queue != "useful":  # That queue's texts arrive with their suggestions.
            self._assistant.prepare([pick.text for pick in upcoming.picks[:_PREPARED_AHEAD]])
        return upcoming

    def _useful(self) -> Upcoming:
        if picks := self._still_waiting("useful"):
            return Upcoming(picks)
        # Until the learner has chosen texts, random ones serve as well as any.
        drawn = list(islice(filter(self._work.is_waiting, self._shuffled), _PREPARED_AHEAD))
        self._assistant.prepare(drawn)
        return Upcoming([QueuedText(text, at_random=True) for text in drawn])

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

    def _from_list(self, texts: list[int], since: int) -> Upcoming:
        remaining = [text for text in texts if self._work.last_event.get(text, 0) <= since]
        return Upcoming(list(map(QueuedText, remaining[:_PREPARED_AHEAD])), len(remaining))

    def _still_waiting(self, queue: str) -> list[QueuedText]:
        """Return the queue's texts that are still to be labelled, and refill it if few are left."""
        picked = self._assistant.picks.get(queue, [])
        picks = [pick for pick in picked if self._work.is_waiting(pick.text)]
        may_have_more = len(picked) == TEXTS_AHEAD  # A shorter list held all that there were.
        if may_have_more and len(picks) < _REFILL_BELOW:
            self._assistant.refill(queue)
        return picks

    def _refill_if_stale(self, queue: str) -> None:
        """Refill the queue if an older model than the latest chose its texts."""
        if self._assistant.fit_of_picks.get(queue, 0) < self._assistant.n_fits:
            self._assistant.refill(queue)

    def _is_pending(self, queue: str) -> bool:
        running = self._assistant.running
        return queue in running or ("fit" in running and not self._assistant.n_fits)
