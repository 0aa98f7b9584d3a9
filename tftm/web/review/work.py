"""Where the labelling stands: DATA's own labels, and the journal's events played over them."""

from collections import Counter
from functools import cache

from tftm.web.review.catalogue import Catalogue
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
    """Texts go by their numbers in the sheet. Callers on several threads hold a lock."""

    def __init__(self, sheet: Sheet, journal: Journal) -> None:
        self.sheet, self._journal = sheet, journal
        self.events = journal.read()
        self.n_changes = 0  # to answers, since this process began
        self.catalogue_version = 0
        self._replay()

    def record(self, event: AnyEvent) -> int:
        """Saves first, so nothing changes here if the disk refuses. Returns the event's number."""
        number = self._journal.append(event)
        self.events[number] = event
        if isinstance(event, Undone):
            undone = self.events[event.event]
            self._replay()
        else:
            undone = None
            self._play(number, event)
        subject = undone or event
        if isinstance(subject, Answered):
            self.n_changes += 1
        elif isinstance(subject, LabelAdded | LabelEdited | LabelsMerged):
            self.catalogue_version += 1
        return number

    def keys_of(self, text: int) -> list[str] | None:
        keys = self._keys[text]
        return None if keys is None else self.catalogue.all_current(keys)

    def is_labelled(self, text: int) -> bool:
        return self._keys[text] is not None

    def is_waiting(self, text: int) -> bool:
        return self._keys[text] is None and text not in self.skipped

    def labels(self) -> list[list[str] | None]:
        """For each text, as the library takes them."""
        labels_of = cache(self.catalogue.labels_of)  # Many texts have the same.
        return [None if keys is None else labels_of(tuple(keys)) for keys in self._keys]

    def uses(self) -> Counter[str]:
        """How many texts have each label."""
        return +self._uses

    def _replay(self) -> None:
        self.catalogue = Catalogue(self.sheet.corpus)
        self._keys = [text.given for text in self.sheet.texts]
        self._count_uses()
        self.n_labelled = len(self._keys) - self._keys.count(None)
        self.answered: set[int] = set()  # in the page
        self.skipped: dict[int, None] = {}  # still unlabelled, in the order of skipping
        self.drawn_at_random: set[int] = set()
        self.checked: set[int] = set()  # looked at as a likely mistake
        self.last_event: dict[int, int] = {}  # by text
        self.undoable: list[int] = []
        self.curve: list[Measured] = []
        self.handed_over: set[str] = set()
        undone = {event.event for event in self.events.values() if isinstance(event, Undone)}
        for number, event in self.events.items():
            if number not in undone and not isinstance(event, Undone):
                self._play(number, event)

    def _play(self, number: int, event: AnyEvent) -> None:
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
                self._see(number, self.sheet.number_of[event.text], event)
            case LabelAdded():
                self.catalogue.edit(event.key, event.name, event.keywords or None)
            case LabelEdited():
                self.catalogue.edit(event.key, event.name, event.keywords)
            case LabelsMerged():
                self.catalogue.merge(event.key, event.into)
                self._count_uses()
        self.undoable.append(number)

    def _see(self, number: int, text: int, event: Seen) -> None:
        self.last_event[text] = number
        if event.at_random:
            self.drawn_at_random.add(text)
        if event.queue == "mistakes":
            self.checked.add(text)
        self.skipped.pop(text, None)
        if isinstance(event, Answered):
            for key in event.labels:
                self.catalogue.include(key)
            self.n_labelled += not self.is_labelled(text)
            self._uses.subtract(self.keys_of(text) or ())
            self._keys[text] = event.labels
            self._uses.update(self.keys_of(text) or ())
            self.answered.add(text)
        elif not self.is_labelled(text):
            self.skipped[text] = None

    def _count_uses(self) -> None:
        self._uses: Counter[str] = Counter()
        for keys, n_texts in Counter(tuple(keys) for keys in self._keys if keys).items():
            self._uses.update(dict.fromkeys(self.catalogue.all_current(keys), n_texts))
