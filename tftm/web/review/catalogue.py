"""The labels on offer. Each keeps its key when it is renamed, so answers need no rewriting."""

from collections.abc import Iterable
from itertools import chain, count
from typing import NamedTuple

from tftm.corpus import Corpus
from tftm.data.aliases import Label
from tftm.data.spelling import URI, spelling_key
from tftm.data.vocabulary import UNTAGGED, Subject, Vocabulary


class Entry(NamedTuple):
    label: str  # as the spreadsheet and the model have it
    name: str  # as the page shows it
    subject: Subject

    @property
    def keywords(self) -> list[str]:
        return list(chain.from_iterable(self.subject.hints.values()))

    @property
    def other_names(self) -> list[str]:
        """What else it is searched by."""
        subject = self.subject
        names = [*subject.names.values(), *chain(*subject.other_names.values()), subject.notation]
        return [name for name in names if name and name != self.name]


class Catalogue:
    def __init__(self, corpus: Corpus) -> None:
        """With the labels of DATA and of its vocabulary."""
        vocabulary = corpus.vocabulary
        self._language = vocabulary.language
        self._merged_into: dict[str, str] = {}
        self.entries = {
            str(label): Entry(str(label), vocabulary[label], subject)
            for label, subject in vocabulary.subjects.items()
        }
        for label in dict.fromkeys(chain.from_iterable(filter(None, corpus.labels))):
            if label not in self.entries and label in corpus.label_names:
                name = corpus.label_names[label]
                self.entries[label] = Entry(label, name, Subject({UNTAGGED: name}, {}, {}))
            self.include(label)

    def current(self, key: str) -> str:
        """The key itself, or that of the label it was merged into."""
        while key in self._merged_into:
            key = self._merged_into[key]
        return key

    def all_current(self, keys: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(self.current, keys)))

    def labels_of(self, keys: Iterable[str] | None) -> list[str] | None:
        if keys is None:
            return None
        return [self.entries[key].label for key in self.all_current(keys)]

    def find(self, name: str) -> str | None:
        wanted = spelling_key(name)
        for key, entry in self.entries.items():
            if wanted in (spelling_key(entry.name), spelling_key(entry.label)):
                return key
        return None

    def unused_key(self, name: str) -> str:
        """A renamed or merged label still holds the key of its first name."""
        keys = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(key for key in keys if not self.knows(key))

    def knows(self, key: str) -> bool:
        return key in self.entries or key in self._merged_into

    def include(self, key: str) -> None:
        """An answer's label stays, even if DATA or the vocabulary no longer has it."""
        if not self.knows(key):
            self.entries[key] = Entry(key, key, Subject.empty())

    def edit(self, key: str, name: str | None, keywords: list[str] | None) -> None:
        """A label that is a code or a URI keeps that, and only its name changes."""
        self.include(key)
        key = self.current(key)
        label, shown, subject = self.entries[key]
        if name is not None:
            shown = name
            if subject.names or URI.fullmatch(label):
                subject = subject._replace(names={UNTAGGED: name})
            else:
                label = name
        if keywords is not None:
            subject = subject._replace(hints={UNTAGGED: keywords} if keywords else {})
        self.entries[key] = Entry(label, shown, subject)

    def merge(self, key: str, into: str) -> None:
        self.include(key)
        self.include(into)
        key, into = self.current(key), self.current(into)
        if key == into:
            return
        gone = self.entries.pop(key)
        self._merged_into[key] = into
        keywords = [*self.entries[into].keywords, gone.name, *gone.keywords]
        self.edit(into, None, list(dict.fromkeys(keywords)))

    def vocabulary(self) -> Vocabulary:
        entries = self.entries.values()
        subjects: dict[Label, Subject] = {entry.label: entry.subject for entry in entries}
        return Vocabulary(subjects, self._language)
