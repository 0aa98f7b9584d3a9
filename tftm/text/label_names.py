"""Turning the names, keywords and descriptions of labels into plain phrases."""

from collections.abc import Iterable, Sequence

import regex

from tftm.data.label_space import LabelSpace

_QUALIFIER = regex.compile(r"\([^()]*\)")  # a thesaurus's qualifier, as in "Mercury (planet)"
_WORD_BOUNDARY = regex.compile(r"_+|(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll})")  # card_arrival, CardArrival
_WORD = regex.compile(r"(?<!\w)[\p{L}\p{M}]{2,}(?!\w)|\p{Han}")


def label_phrases(
    labels: LabelSpace, wanted: Iterable[bool], languages: Sequence[str]
) -> list[list[str]]:
    """Return the phrases of each label, or none for a label that is not `wanted`.

    They are in the texts' `languages` where the vocabulary has those.
    """
    vocabulary = labels.vocabulary.for_texts(languages)
    return [
        plain_phrases(vocabulary.wordings(label, languages)) if is_wanted else []
        for label, is_wanted in zip(labels.labels, wanted, strict=True)
    ]


def plain_phrases(wordings: Sequence[str]) -> list[str]:
    """Return the distinct phrases in order, with "card_arrival" as "card arrival".

    Qualifiers in brackets are removed. Codes such as "A01" carry no meaning, and are left out.
    """
    phrases = []
    for wording in wordings:
        spaced = _WORD_BOUNDARY.sub(" ", wording)
        bare = _QUALIFIER.sub(" ", spaced)
        phrase = bare if _WORD.search(bare) else spaced
        if _WORD.search(phrase):
            phrases.append(" ".join(phrase.split()))
    return list(dict.fromkeys(phrases))
