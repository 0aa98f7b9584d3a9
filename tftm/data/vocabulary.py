"""Controlled vocabularies: the labels' names in any language, their notations and keywords.

The words of the texts are not here, but in a `Lexicon`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tftm.data.aliases import Aliases, Label, Tier
from tftm.data.spelling import URI, spelling_key, tidy
from tftm.errors import UserError

UNTAGGED = ""  # the language tag of a name whose language is not stated
MAX_VOCABULARY_LABELS = 1_000_000

_NUMBER = re.compile(r"[-+]?[\d.,]+")
_FINAL_BRACKETS = re.compile(r"(.+) \(([^()]*)\)")


class Subject(NamedTuple):
    """One label's entry. The keys are language tags in lower case, or `UNTAGGED`."""

    names: dict[str, str]  # the preferred names; with none, the label is its own name
    other_names: dict[str, list[str]]  # alternative and hidden names
    hints: dict[str, list[str]]  # keywords and descriptions, which never stand for the label
    notation: str = ""  # a class code, such as "47.21"

    @classmethod
    def empty(cls) -> Subject:
        return cls({}, {}, {})

    def name_tag(self, language: str) -> str | None:
        """Return the tag of the name to show, or None if the subject has no name.

        The order of preference is the language itself, a regional variant, no tag, and any other.
        """
        regional = [tag for tag in self.names if without_region(tag) == without_region(language)]
        choices = [language, *regional, UNTAGGED, *self.names]
        return next((tag for tag in choices if tag in self.names), None)


class Vocabulary(Mapping[Label, str]):
    """A mapping from each label to the name shown for it. `subjects` has the full entries."""

    def __init__(
        self, subjects: Mapping[Label, Subject] | None = None, language: str | None = None
    ) -> None:
        self.subjects = dict(subjects or {})
        self.language = language  # the names' tag, once it is chosen

    def __getitem__(self, label: Label) -> str:
        subject = self.subjects[label]
        tag = subject.name_tag(self._shown_language)
        return str(label) if tag is None else subject.names[tag]

    def __iter__(self) -> Iterator[Label]:
        return iter(self.subjects)

    def __len__(self) -> int:
        return len(self.subjects)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} labels>"

    @cached_property
    def languages(self) -> list[str]:
        """The language tags of the preferred names, the commonest first."""
        uses = Counter(tag for subject in self.subjects.values() for tag in subject.names if tag)
        return [tag for tag, _ in uses.most_common()]

    @property
    def given_names(self) -> dict[Label, str]:
        """The names of the labels that have one."""
        return {label: self[label] for label, subject in self.subjects.items() if subject.names}

    def in_language(self, language: str | None) -> Vocabulary:
        """Return a copy that shows names in `language`, given by English name, code or tag."""
        if not language or not self.subjects:
            return self
        if not self._has_language(language_tag(language)):
            has = ", ".join(sorted(self.languages)) or "no language tags"
            raise UserError(f"the vocabulary has no names in {language!r}; it has {has}")
        return Vocabulary(self.subjects, language_tag(language))

    def for_texts(self, languages: Sequence[str]) -> Vocabulary:
        """Return a copy that shows names in the first of the texts' `languages` that it has.

        A language that the user chose is kept. If none matches, the commonest one is used.
        """
        fitting = filter(self._has_language, map(language_tag, languages))
        return Vocabulary(self.subjects, self.language or next(fitting, self._shown_language))

    def wordings(self, label: Label, languages: Sequence[str]) -> list[str]:
        """Return a label's preferred name, and then its other names, keywords and descriptions.

        Only those in the texts' `languages` or with no tag are returned. A subject with no such
        name also gives those in the language in which it is shown. A label with no name serves as
        its own, unless it is a URI or a number.
        """
        subject = self.subjects.get(label) or Subject.empty()
        codes = [*(without_region(language_tag(language)) for language in languages), UNTAGGED]
        if not any(without_region(tag) in codes for tag in subject.names):
            shown = subject.name_tag(self._shown_language) or self._shown_language
            codes.append(without_region(shown))

        def matching_tags(tags: Iterable[str]) -> list[str]:
            return [tag for code in codes for tag in tags if without_region(tag) == code]

        wordings = [subject.names[tag] for tag in matching_tags(subject.names)]
        if not wordings and is_wording(label):
            wordings.append(str(label))
        for by_tag in (subject.other_names, subject.hints):
            wordings += [wording for tag in matching_tags(by_tag) for wording in by_tag[tag]]
        return list(dict.fromkeys(wordings))

    def alias_tiers(self) -> list[Tier]:
        """Return the tiers of aliases, from the highest priority to the lowest.

        These are names in the chosen language, preferred names in any, notations, and other names.
        """
        preferred, notations, others = [], [], []
        for label, subject in self.subjects.items():
            preferred += [(name, label) for name in subject.names.values()]
            if subject.notation:
                notations.append((subject.notation, label))
            for names in subject.other_names.values():
                others += [(name, label) for name in _with_bare_names(names, subject.notation)]
        shown = [(name, label) for label, name in self.given_names.items()] if self.language else []
        return [shown, preferred, notations, others]

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self.subjects, self.alias_tiers())

    @cached_property
    def _shown_language(self) -> str:
        return self.language or next(iter(self.languages), UNTAGGED)

    def _has_language(self, tag: str) -> bool:
        return without_region(tag) in map(without_region, self.languages)


class VocabularyBuilder:
    """Collects a file's entries, merging the spellings of each label and skipping blanks."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._subjects: dict[Label, Subject] = {}
        self._spellings: dict[str, Label] = {}

    def add(self, written: Label, notation: str = "") -> Label:
        """Add a label, and return it in its first spelling, which the other methods take."""
        if isinstance(written, str):
            written = tidy(written)
            written = written.strip("<>") if URI.fullmatch(written) else written
        label = self._spellings.setdefault(spelling_key(str(written)), written)
        subject = self._subjects.setdefault(label, Subject.empty())
        if notation and not subject.notation:
            self._subjects[label] = subject._replace(notation=tidy(notation))
        if len(self._subjects) > MAX_VOCABULARY_LABELS:
            raise UserError(
                f"{self._source} has over the limit of {MAX_VOCABULARY_LABELS:,} labels"
            )
        return label

    def add_name(self, label: Label, name: str, tag: str = UNTAGGED) -> None:
        """Add a preferred name. A second one in the same language becomes an alternative name."""
        name = tidy(name)
        if name and self._subjects[label].names.setdefault(tag, name) != name:
            self.add_other_name(label, name, tag)

    def add_other_name(self, label: Label, name: str, tag: str = UNTAGGED) -> None:
        if name := tidy(name):
            self._subjects[label].other_names.setdefault(tag, []).append(name)

    def add_hint(self, label: Label, hint: str, tag: str = UNTAGGED) -> None:
        if hint := tidy(hint):
            self._subjects[label].hints.setdefault(tag, []).append(hint)

    def finish(self) -> Vocabulary:
        if not self._subjects:
            raise UserError(f"{self._source} has no labels")
        return Vocabulary(self._subjects)


def is_wording(label: Label) -> bool:
    """Return whether a label says what it is about, which a URI or a number does not."""
    return isinstance(label, str) and not (URI.fullmatch(label) or _NUMBER.fullmatch(label))


def _with_bare_names(names: Iterable[str], notation: str) -> Iterator[str]:
    """Yield each name, and also "Estonia" for "Estonia (47.21)" if that is the notation.

    A classification's index ends each name with its class in this way.
    """
    for name in names:
        yield name
        parts = _FINAL_BRACKETS.fullmatch(name)
        if parts and notation and notation in parts[2]:
            yield parts[1]


LANGUAGE_CODES = {
    "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "czech": "cs",
    "danish": "da", "dutch": "nl", "english": "en", "esperanto": "eo", "estonian": "et",
    "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hindi": "hi",
    "hungarian": "hu", "indonesian": "id", "irish": "ga", "italian": "it", "lithuanian": "lt",
    "nepali": "ne", "norwegian": "nb", "polish": "pl", "portuguese": "pt", "romanian": "ro",
    "russian": "ru", "serbian": "sr", "spanish": "es", "swedish": "sv", "tamil": "ta",
    "turkish": "tr", "yiddish": "yi", "chinese": "zh", "japanese": "ja", "korean": "ko",
    "thai": "th",
}  # fmt: skip


def language_tag(given: str) -> str:
    """Convert a language's name, code or tag to a lower-case tag, such as "fi" or "en-gb"."""
    tag = given.strip().lower().replace("_", "-")
    return LANGUAGE_CODES.get(tag, tag)


def without_region(tag: str) -> str:
    code = tag.partition("-")[0]
    return "nb" if code == "no" else code  # Norwegian goes by both
