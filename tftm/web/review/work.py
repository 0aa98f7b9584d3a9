"""The state of a review: DATA's own labels, with the journal's events applied to them."""

from collections import Counter
from functools import cache

from tftm.web.review.codebook import Codebook
from tftm.web.review.events import (
    Answered,
    AnyEvent,
    HandedOver,
    LabelAdded,
    LabelEdited,
    LabelsMerged,
    Measured,
    Seen,
    Undone,
)
from tftm.web.review.journal import Journal
from tftm.web.review.sheet import Sheet


class Work:
    """The labelling done so far.

    A text is identified by its number in the sheet, and a label by its key in the codebook. Callers
    on several threads must hold a lock.
    """

    def __init__(self, sheet: Sheet, journal: Journal) -> None:
        self.sheet, self._journal = sheet, journal
        self.events = journal.read()
        self.n_changes = 0  # answers given or undone since this process began
        self.codebook_version = 0  # grows whenever a label is added, edited or merged
        self._replay()

    def record(self, event: AnyEvent) -> int:
        """Save the event, apply it, and return its number. Nothing changes if saving fails."""
        number = self._journal.append(event)
        self.events[number] = event
        if isinstance(event, Undone):
            change = self.events[event.event]
            self._replay()
        else:
            change = event
            self._apply(number, event)
        if isinstance(change, Answered):
            self.n_changes += 1
        elif isinstance(change, LabelAdded | LabelEdited | LabelsMerged):
            self.codebook_version += 1
        return number

    def keys_of(self, text: int) -> list[str] | None:
        """Return the keys of the text's labels, or None if it is unlabelled."""
        keys = self._keys[text]
        return None if keys is None else self.codebook.all_current(keys)

    def is_labelled(self, text: int) -> bool:
        return self._keys[text] is not None

    def is_waiting(self, text: int) -> bool:
        """Return whether the text is neither labelled nor skipped."""
        return self._keys[text] is None and text not in self.skipped

    def labels(self) -> list[list[str] | None]:
        """Return each text's labels as an estimator's `fit` takes them."""
        labels_of = cache(self.codebook.labels_of)  # Many texts have the same labels.
        return [None if keys is None else labels_of(tuple(keys)) for keys in self._keys]

    def label_counts(self) -> Counter[str]:
        """Return how many texts have each label, by its key."""
        return +self._label_counts  # The plus drops counts of zero.

    def _replay(self) -> None:
        """Rebuild the state from DATA and all events that were not undone."""
        self.codebook = Codebook(self.sheet.corpus)
        self._keys = [text.given_labels for text in self.sheet.texts]
        self._count_labels()
        self.n_labelled = len(self._keys) - self._keys.count(None)
        self.answered: set[int] = set()  # labelled in the page, and not only in DATA
        self.skipped: dict[int, None] = {}  # still unlabelled, in the order of skipping
        self.drawn_at_random: set[int] = set()
        self.checked: set[int] = set()  # seen in the queue of likely mistakes
        self.last_event: dict[int, int] = {}  # the number of each text's latest event
        self.undoable: list[int] = []  # event numbers, the latest last
        self.curve: list[Measured] = []  # accuracy against the number of labelled texts
        self.handed_over: set[str] = set()  # the names of the spreadsheets written so far
        undone = {event.event for event in self.events.values() if isinstance(event, Undone)}
        for number, event in self.events.items():
            if number not in undone and not isinstance(event, Undone):
                self._apply(number, event)

    def _apply(self, number: int, event: AnyEvent) -> None:
        match event:
            case Measured():
                earlier = [point for point in self.curve if point.n_labelled < event.n_labelled]
                self.curve = [*earlier, event]
                return
            case HandedOver():
                self.handed_over.add(event.name)
                return
            case Seen() if event.text not in self.sheet.number_of:
                return  # Its answer is kept, in case the text comes back into DATA.
            case Seen():
                self._apply_answer_or_skip(number, self.sheet.number_of[event.text], event)
            case LabelAdded():
                self.codebook.edit(event.key, event.name, event.keywords or None)
            case LabelEdited():
                self.codebook.edit(event.key, event.name, event.keywords)
            case LabelsMerged():
                self.codebook.merge(event.key, event.into)
                self._count_labels()
        self.undoable.append(number)

    def _apply_answer_or_skip(self, number: int, text: int, event: Seen) -> None:
        self.last_event[text] = number
        if event.at_random:
            self.drawn_at_random.add(text)
        if event.queue == "mistakes":
            self.checked.add(text)
        self.skipped.pop(text, None)
        if isinstance(event, Answered):
            for key in event.labels:
                self.codebook.include(key)
            self.n_labelled += not self.is_labelled(text)
            self._label_counts.subtract(self.keys_of(text) or ())
            self._keys[text] = event.labels
            self._label_counts.update(self.keys_of(text) or ())
            self.answered.add(text)
        elif not self.is_labelled(text):
            self.skipped[text] = None

    def _count_labels(self) -> None:
        self._label_counts: Counter[str] = Counter()
        for keys, n_texts in Counter(tuple(keys) for keys in self._keys if keys).items():
            self._label_counts.update(dict.fromkeys(self.codebook.all_current(keys), n_texts))
