"""What people know about their labels: names in any language, notations and keywords."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tftm.data.aliases import Aliases, Label, Tier
from tftm.data.spelling import URI, spelling_key, tidy
from tftm.errors import UserError

UNTAGGED = ""
MOST_LABELS = 1_000_000

_NUMBER = re.compile(r"[-+]?[\d.,]+")
_FINAL_BRACKETS = re.compile(r"(.+) \(([^()]*)\)")


class Subject(NamedTuple):
    """One label's entry. The keys are language tags in lower case, or `UNTAGGED`."""

    names: dict[str, str]  # the preferred ones; with none, the label is its own name
    other_names: dict[str, list[str]]  # alternative and hidden ones
    hints: dict[str, list[str]]  # keywords and descriptions, which never stand for the label
    notation: str = ""

    @classmethod
    def empty(cls) -> Subject:
        return cls({}, {}, {})

    def name_tag(self, language: str) -> str | None:
        """The tag of the name to show: the language's own, a regional one, none, or any."""
        regional = [tag for tag in self.names if without_region(tag) == without_region(language)]
        choices = [language, *regional, UNTAGGED, *self.names]
        return next((tag for tag in choices if tag in self.names), None)


class Vocabulary(Mapping[Label, str]):
    """Labels with their `subjects`. As a mapping, it gives the name under which each is shown."""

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
        """The preferred names' tags, the commonest first."""
        uses = Counter(tag for subject in self.subjects.values() for tag in subject.names if tag)
        return [tag for tag, _ in uses.most_common()]

    @property
    def given_names(self) -> dict[Label, str]:
        """Names for the labels that have one."""
        return {label: self[label] for label, subject in self.subjects.items() if subject.names}

    def in_language(self, language: str | None) -> Vocabulary:
        """With names in a language that the user chose, by English name, code or tag."""
        if not language or not self.subjects:
            return self
        if not self._has(language_tag(language)):
            has = ", ".join(sorted(self.languages)) or "no language tags"
            raise UserError(f"the vocabulary has no names in {language!r}; it has {has}")
        return Vocabulary(self.subjects, language_tag(language))

    def for_texts(self, languages: Sequence[str]) -> Vocabulary:
        """Unless one is chosen: in the first of the texts' languages that it has, or its usual."""
        fitting = filter(self._has, map(language_tag, languages))
        return Vocabulary(self.subjects, self.language or next(fitting, self._shown_language))

    def wordings(self, label: Label, languages: Sequence[str]) -> list[str]:
        """A label's preferred name, and then its other names, keywords and descriptions.

        They are those in the texts' `languages` or with no tag, and for a subject that has no such
        name, those in the language in which it is shown. A label with no name is its own, unless
        it is a URI or a number.
        """
        subject = self.subjects.get(label) or Subject.empty()
        codes = [*(without_region(language_tag(language)) for language in languages), UNTAGGED]
        if not any(without_region(tag) in codes for tag in subject.names):
            shown = subject.name_tag(self._shown_language) or self._shown_language
            codes.append(without_region(shown))

        def wanted(tags: Iterable[str]) -> list[str]:
            return [tag for code in codes for tag in tags if without_region(tag) == code]

        found = [subject.names[tag] for tag in wanted(subject.names)]
        if not found and is_wording(label):
            found.append(str(label))
        for by_tag in (subject.other_names, subject.hints):
            found += [wording for tag in wanted(by_tag) for wording in by_tag[tag]]
        return list(dict.fromkeys(found))

    def alias_tiers(self) -> list[Tier]:
        """Names in the chosen language, preferred names in any, notations, and other names."""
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

    def _has(self, tag: str) -> bool:
        return without_region(tag) in map(without_region, self.languages)


class VocabularyBuilder:
    """Gathers what is said of each label, in any of its spellings. Blank strings are left out."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._subjects: dict[Label, Subject] = {}
        self._spellings: dict[str, Label] = {}

    def add(self, written: Label, notation: str = "") -> Label:
        """Returns the label in its first spelling, which the other methods take."""
        if isinstance(written, str):
            written = tidy(written)
            written = written.strip("<>") if URI.fullmatch(written) else written
        label = self._spellings.setdefault(spelling_key(str(written)), written)
        subject = self._subjects.setdefault(label, Subject.empty())
        if notation and not subject.notation:
            self._subjects[label] = subject._replace(notation=tidy(notation))
        if len(self._subjects) > MOST_LABELS:
            raise UserError(f"{self._source} has over the limit of {MOST_LABELS:,} labels")
        return label

    def add_name(self, label: Label, name: str, tag: str = UNTAGGED) -> None:
        """A second preferred name in one language becomes another name."""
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
    """Whether a label says what it is about, as a URI or a number does not."""
    return isinstance(label, str) and not (URI.fullmatch(label) or _NUMBER.fullmatch(label))


def _with_bare_names(names: Iterable[str], notation: str) -> Iterator[str]:
    """A classification's index ends each name with its class, as in "Estonia (47.21)"."""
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
    """A language's name, code or tag as a tag in lower case: "fi" for Finnish, or "en-gb"."""
    tag = given.strip().lower().replace("_", "-")
    return LANGUAGE_CODES.get(tag, tag)


def without_region(tag: str) -> str:
    code = tag.partition("-")[0]
    return "nb" if code == "no" else code  # Norwegian goes by both
