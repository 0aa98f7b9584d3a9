"""The codebook: the labels that the user can give, with their names and keywords."""

from collections.abc import Iterable
from itertools import chain, count
from typing import NamedTuple

from tftm.corpus import Corpus
from tftm.data.aliases import Label
from tftm.data.spelling import URI, spelling_key
from tftm.data.vocabulary import UNTAGGED, Subject, Vocabulary


class CodebookEntry(NamedTuple):
    label: str  # as the spreadsheet and the model have it
    name: str  # as the page shows it
    subject: Subject  # its names and keywords, as a vocabulary holds them

    @property
    def keywords(self) -> list[str]:
        return list(chain.from_iterable(self.subject.hints.values()))

    @property
    def other_names(self) -> list[str]:
        """The other names and the notation, by which the page's search also finds the label."""
        subject = self.subject
        names = [*subject.names.values(), *chain(*subject.other_names.values()), subject.notation]
        return [name for name in names if name and name != self.name]


class Codebook:
    """The labels of a review by key.

    A label keeps its key when it is renamed, so that recorded answers need no rewriting. After
    "food" is renamed to "Meals", answers still hold the key "food".
    """

    def __init__(self, corpus: Corpus) -> None:
        """Start with the labels of DATA and of its vocabulary."""
        vocabulary = corpus.vocabulary
        self._language = vocabulary.language
        self._merged_into: dict[str, str] = {}
        self.entries = {
            str(label): CodebookEntry(str(label), vocabulary[label], subject)
            for label, subject in vocabulary.subjects.items()
        }
        for label in dict.fromkeys(chain.from_iterable(filter(None, corpus.labels))):
            if label not in self.entries and label in corpus.label_names:
                name = corpus.label_names[label]
                self.entries[label] = CodebookEntry(label, name, Subject({UNTAGGED: name}, {}, {}))
            self.include(label)

    def current(self, key: str) -> str:
        """Return the key itself, or that of the label that it was merged into."""
        while key in self._merged_into:
            key = self._merged_into[key]
        return key

    def all_current(self, keys: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(self.current, keys)))

    def labels_of(self, keys: Iterable[str] | None) -> list[str] | None:
        """Return the labels that the keys stand for, as the spreadsheet and the model have them."""
        if keys is None:
            return None
        return [self.entries[key].label for key in self.all_current(keys)]

    def find(self, name: str) -> str | None:
        """Return the key of the label with this name, however it is spelled, or None."""
        wanted = spelling_key(name)
        for key, entry in self.entries.items():
            if wanted in (spelling_key(entry.name), spelling_key(entry.label)):
                return key
        return None

    def unused_key(self, name: str) -> str:
        """Return a key for a new label. A renamed or merged one may hold its name as a key."""
        keys = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(key for key in keys if not self.knows(key))

    def knows(self, key: str) -> bool:
        return key in self.entries or key in self._merged_into

    def include(self, key: str) -> None:
        """Add the label if it is unknown, as when DATA no longer has one that an answer uses."""
        if not self.knows(key):
            self.entries[key] = CodebookEntry(key, key, Subject.empty())

    def edit(self, key: str, name: str | None, keywords: list[str] | None) -> None:
        """Set the name and the keywords, leaving either as it is if None is given.

        A label that is a code or a URI keeps that, and only the name that is shown changes.
        """
        self.include(key)
        key = self.current(key)
        label, shown_name, subject = self.entries[key]
        if name is not None:
            shown_name = name
            if subject.names or URI.fullmatch(label):
                subject = subject._replace(names={UNTAGGED: name})
            else:
                label = name
        if keywords is not None:
            subject = subject._replace(hints={UNTAGGED: keywords} if keywords else {})
        self.entries[key] = CodebookEntry(label, shown_name, subject)

    def merge(self, key: str, into: str) -> None:
        """Merge a label into another, which gains its name and keywords as keywords."""
        self.include(key)
        self.include(into)
        key, into = self.current(key), self.current(into)
        if key == into:
            return
        merged = self.entries.pop(key)
        self._merged_into[key] = into
        keywords = [*self.entries[into].keywords, merged.name, *merged.keywords]
        self.edit(into, None, list(dict.fromkeys(keywords)))

    def vocabulary(self) -> Vocabulary:
        entries = self.entries.values()
        subjects: dict[Label, Subject] = {entry.label: entry.subject for entry in entries}
        return Vocabulary(subjects, self._language)
