"""A model's labels: their names, the form in which they were given, and which topics are whose."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from tftm.data.aliases import Aliases
from tftm.data.aliases import Label as Label
from tftm.data.spelling import URI, spelling_key
from tftm.data.vocabulary import Subject, Vocabulary
from tftm.errors import UserError

if TYPE_CHECKING:
    from scipy import sparse

BACKGROUND = -1  # the label number of a topic that belongs to no label

# How `fit` was given the labels: a list for each text, one name for each text, or a dense or sparse
# 0/1 matrix. It is "topics" for an unsupervised model.
type LabelForm = Literal["lists", "names", "matrix", "sparse", "topics"]


@dataclass(frozen=True)
class LabelSpace:
    """A model's labels, and the topics that belong to each.

    A label is the value that the user gave, such as a URI. Its name is what is shown for it, and
    its number is its index in `labels`. An unsupervised model's labels are its topics' names.
    """

    labels: list[Label]  # in the order of every output's columns
    names: list[str]  # the name that is shown for each label
    form: LabelForm
    topics_per_label: int = 1
    background_topics: int = 0
    chosen: Sequence[int] = ()  # the numbers of the labels whose names people chose
    subjects: Sequence[Subject | None] = ()  # each label's entry in a vocabulary, if there was one
    language: str | None = None  # the tag of the vocabulary's names that are shown

    @classmethod
    def of_topics(cls, names: list[str]) -> LabelSpace:
        if len(set(names)) < len(names) or not all(name.strip() for name in names):
            raise UserError("every topic needs a name of its own")
        return cls(list(names), names, "topics")

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def supervised(self) -> bool:
        return self.form != "topics"

    @property
    def array(self) -> np.ndarray:
        # Objects, since a fixed-width string array would pad every label to the longest.
        return np.array(self.labels, object if isinstance(self.labels[0], str) else None)

    @cached_property
    def given_names(self) -> dict[Label, str]:
        """The names of the labels, such as URIs, whose name differs from the label."""
        pairs = zip(self.labels, self.names, strict=True)
        return {label: name for label, name in pairs if name != str(label)}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The labels' vocabulary entries. A model file gives each subject back as a list."""
        pairs = zip(self.labels, self.subjects, strict=False)
        subjects = {label: Subject(*subject) for label, subject in pairs if subject}
        return Vocabulary(subjects, self.language)

    @property
    def listed(self) -> np.ndarray:
        """A mask of the labels that have a vocabulary entry."""
        return np.array([label in self.vocabulary.subjects for label in self.labels], bool)

    @cached_property
    def notations(self) -> dict[Label, str]:
        """The notations (class codes such as "47.21") of the labels that have one."""
        subjects = self.vocabulary.subjects.items()
        return {label: subject.notation for label, subject in subjects if subject.notation}

    @cached_property
    def aliases(self) -> Aliases:
        shown = [(name, label) for label, name in self.given_names.items()]
        return Aliases(self.labels, [shown, *self.vocabulary.alias_tiers()])

    @property
    def label_of_topic(self) -> np.ndarray:
        """Each topic's label number. Topics are in label order, and BACKGROUND ones come last."""
        owned = np.repeat(np.arange(len(self), dtype=np.int32), self.topics_per_label)
        return np.pad(owned, (0, self.background_topics), constant_values=BACKGROUND)

    @property
    def topic_names(self) -> list[str]:
        n_parts = self.topics_per_label
        suffixes = [f" #{part + 1}" for part in range(n_parts)] if n_parts > 1 else [""]
        background = [f"(background {number + 1})" for number in range(self.background_topics)]
        return [name + part for name in self.names for part in suffixes] + background

    def topics_of(self, label: int) -> range:
        return range(label * self.topics_per_label, (label + 1) * self.topics_per_label)

    def membership(self) -> sparse.csr_array:
        """Return the 0/1 [topics, labels] matrix of which label each topic belongs to."""
        from scipy import sparse  # `tftm terms` does without it

        owners = self.label_of_topic
        owned = np.flatnonzero(owners != BACKGROUND)
        ones = np.ones(len(owned), np.float32)
        return sparse.csr_array((ones, (owned, owners[owned])), (len(owners), len(self)))

    def number_of(self, wanted: Label) -> int:
        """Return a label's number, given the label or any of its names in any spelling.

        An unsupervised model's topic may also be given by its number, as 3 or "topic 3".
        """
        if not self.supervised and isinstance(wanted, Integral) and 0 <= int(wanted) < len(self):
            return int(wanted)  # also where another topic is named after a number
        if (position := _find(wanted, [*self.labels, *self.names])) is not None:
            return position % len(self)
        if (label := self.aliases.find(wanted)) is not None:
            return self.labels.index(label)
        number = spelling_key(str(wanted)).removeprefix("topic ")
        if not self.supervised and number.isdecimal() and int(number) < len(self):
            return int(number)
        listed = ", ".join(self.names[:10]) + (", ..." if len(self) > 10 else "")
        noun = "label" if self.supervised else "topic"
        raise UserError(f"the model has no {noun} {wanted!r}; it has {listed}")

    def numbers_of(self, wanted: Iterable[Label]) -> list[int]:
        return list(map(self.number_of, [wanted] if isinstance(wanted, str) else wanted))

    def topics_called(self, wanted: Label) -> Sequence[int]:
        """Return the one topic with this name, such as "food #2", or else all of a label's."""
        topic = None if wanted in self.labels else _find(wanted, self.topic_names)
        return self.topics_of(self.number_of(wanted)) if topic is None else [topic]

    def named(self, names: Mapping[Label, str], chosen: bool = False) -> LabelSpace:
        """Return a copy with new names, marked as chosen by people if `chosen`.

        Keys that are not labels are ignored, since a vocabulary may name many more.
        """
        new = {
            index: str(names[label]) for index, label in enumerate(self.labels) if label in names
        }
        return replace(
            self,
            names=[new.get(index, name) for index, name in enumerate(self.names)],
            chosen=sorted({*self.chosen, *new}) if chosen else self.chosen,
        )

    def extended(self, labels: list[Label]) -> LabelSpace:
        """Return a copy with more labels. `labels` must begin with the present ones."""
        names = [*self.names, *map(str, labels[len(self) :])]
        return replace(self, labels=labels, names=names)

    def described_by(self, vocabulary: Vocabulary) -> LabelSpace:
        """Return a copy with the vocabulary's entries and names, for the labels that it has."""
        entries = {str(label): subject for label, subject in vocabulary.subjects.items()}
        new = {label: entries[str(label)] for label in self.labels if str(label) in entries}
        if not new:
            return self
        subjects = self.vocabulary.subjects | new
        language = vocabulary.language
        described = replace(self, subjects=list(map(subjects.get, self.labels)), language=language)
        names = described.vocabulary.given_names
        return described.named({label: names[label] for label in new if label in names})

    def renamed(self, names: Mapping[Label, str]) -> LabelSpace:
        """Return a copy with names that people chose, which must not stand for other labels."""
        if not self.supervised:
            new = {self.number_of(topic): str(name) for topic, name in names.items()}
            topics = self.of_topics([new.get(index, name) for index, name in enumerate(self.names)])
            return replace(topics, chosen=sorted({*self.chosen, *new}))
        space = self.named(names, chosen=True)
        owners: dict[str, list[Label]] = {}
        for label, name in zip(space.labels, space.names, strict=True):
            for key in {spelling_key(str(label)), spelling_key(name)}:
                owners.setdefault(key, []).append(label)
        for label, name in space.given_names.items():
            others = [other for other in owners[spelling_key(name)] if other != label]
            # A thesaurus may give two subjects one name.
            if others and label in names and not URI.fullmatch(str(label)):
                raise UserError(
                    f"{name!r} already stands for the label {others[0]!r}; to merge two labels, "
                    "replace one with the other in the data, and train again"
                )
        return space


def numbered_topic(number: int) -> str:
    """Return a topic's default name. `number_of` accepts it even for a topic with another name."""
    return f"topic {number}"


def _find(wanted: Label, choices: Sequence[Label]) -> int | None:
    """Return the index of `wanted` among the choices, preferring its exact spelling."""
    if wanted in choices:
        return choices.index(wanted)
    key = spelling_key(str(wanted))
    for index, choice in enumerate(choices):
        if spelling_key(str(choice)) == key:
            return index
    return None


class TopTerms(NamedTuple):
    """The heaviest terms of every topic."""

    terms: np.ndarray  # [topics, k] term ids, heaviest first; -1 where a topic has no more
    weights: np.ndarray  # [topics, k]

    def of_topic(self, topic: int, words: Sequence[str], top_k: int) -> list[tuple[str, float]]:
        """Return up to `top_k` (word, weight) pairs of one topic."""
        pairs = zip(*(part[topic, :top_k].tolist() for part in self), strict=True)
        return [(words[term], weight) for term, weight in pairs if term >= 0]
