"""From the names, keywords and descriptions of labels, as people write them, to plain phrases."""

from collections.abc import Iterable, Sequence

import regex

from tftm.data.label_space import LabelSpace

_ASIDE = regex.compile(r"\([^()]*\)")  # a thesaurus's qualifier, as in "Mercury (planet)"
_JOINT = regex.compile(r"_+|(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll})")  # card_arrival, CardArrival
_WORD = regex.compile(r"(?<!\w)[\p{L}\p{M}]{2,}(?!\w)|\p{Han}")


def label_phrases(
    labels: LabelSpace, wanted: Iterable[bool], languages: Sequence[str]
) -> list[list[str]]:
    """For each label that is wanted, in the texts' `languages` where the vocabulary has them."""
    vocabulary = labels.vocabulary.for_texts(languages)
    return [
        plain_phrases(vocabulary.wordings(label, languages)) if is_wanted else []
        for label, is_wanted in zip(labels.labels, wanted, strict=True)
    ]


def plain_phrases(wordings: Sequence[str]) -> list[str]:
    """Each once, in order. Codes such as "A01" say nothing, and are left out."""
    phrases = []
    for wording in wordings:
        spaced = _JOINT.sub(" ", wording)
        bare = _ASIDE.sub(" ", spaced)
        phrase = bare if _WORD.search(bare) else spaced
        if _WORD.search(phrase):
            phrases.append(" ".join(phrase.split()))
    return list(dict.fromkeys(phrases))
