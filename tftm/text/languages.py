"""Stop words, stems and lemmas, and telling a corpus's language from its function words."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import resources

import Stemmer

from tftm.data.vocabulary import LANGUAGE_CODES
from tftm.errors import UserError
from tftm.runtime import nltk_data

_COMPOUNDING = {
    "danish",
    "dutch",
    "estonian",
    "finnish",
    "german",
    "hungarian",
    "norwegian",
    "swedish",
}
_WITHOUT_LEMMAS = {"basque", "nepali", "tamil", "yiddish"}  # in simplemma
# To be detected, a language's function words need this share of all tokens, and this many distinct
# words. Running text is 20-50% function words of its own language.
_MAIN_LANGUAGE = (0.10, 3)
_FURTHER_LANGUAGE = (0.04, 5)


def language_name(given: str) -> str:
    """Return the English name for a language's name or two-letter code."""
    for name, code in LANGUAGE_CODES.items():
        if given.lower() in (name, code):
            return name
    raise UserError(
        f"language {given!r} is not known; use auto, none, or: {', '.join(LANGUAGE_CODES)}"
    )


@cache
def function_words() -> dict[str, frozenset[str]]:
    """Return the built-in stop words of each language."""
    lines = resources.files(__package__).joinpath("function_words.txt").read_text("utf-8")
    lists = (block.split(":", 1) for block in lines.split("\n\n")[1:])
    return {language: frozenset(words.split()) for language, words in lists}


def detect_languages(word_counts: Mapping[str, int]) -> list[str]:
    """Return the languages whose function words are common in the corpus, the main one first."""
    total = max(sum(word_counts.values()), 1)
    detected: list[str] = []
    claimed: set[str] = set()  # the function words of the languages found so far
    while True:
        # Single letters are initials, units and variables as often as they are words.
        uses = {
            language: [
                word_counts[word] for word in words - claimed if word[1:] and word in word_counts
            ]
            for language, words in function_words().items()
        }
        best = max(uses, key=lambda language: sum(uses[language]))
        min_share, min_words = _FURTHER_LANGUAGE if detected else _MAIN_LANGUAGE
        if sum(uses[best]) < min_share * total or len(uses[best]) < min_words:
            return detected
        detected.append(best)
        claimed |= function_words()[best]


def stop_list(source: str, languages: Sequence[str]) -> set[str]:
    """Return the languages' stop words from `source`, which is "builtin", "nltk" or "none"."""
    if source == "none":
        return set()
    if source == "nltk":
        nltk_data.require("corpora/stopwords", "stopwords")
        from nltk.corpus import stopwords

        wanted = list(languages or ["english"])
        if missing := set(wanted) - set(stopwords.fileids()):
            raise UserError(f"NLTK has no stop words for {missing.pop()}")
        return set(stopwords.words(wanted))
    return {word for language in languages for word in function_words().get(language, ())}


def has_compounds(languages: Sequence[str]) -> bool:
    """Return whether all the languages write compounds as one word, so new words are common."""
    return bool(languages) and _COMPOUNDING.issuperset(languages)


def has_stemmer(languages: Sequence[str]) -> bool:
    """Return whether there is a stemmer for these languages.

    A mixture has none, since one language's rules would damage the words of another.
    """
    return len(languages) == 1 and languages[0] in Stemmer.algorithms()


def gains_by_lemmas(languages: Sequence[str]) -> bool:
    """Return whether lemmas join many forms that the stemmer misses. In English they do not."""
    return has_stemmer(languages) and languages[0] not in {"english", *_WITHOUT_LEMMAS}


def base_forms(words: list[str], kind: str, languages: Sequence[str]) -> list[str]:
    """Return each word's stem or lemma. Words with equal base forms become one term."""
    if kind == "wordnet":
        nltk_data.require("corpora/wordnet", "wordnet")
        from nltk.stem import WordNetLemmatizer

        return list(map(WordNetLemmatizer().lemmatize, words))
    if kind == "lemma-stem":
        return base_forms(base_forms(words, "lemma", languages), "stem", languages)
    if kind == "lemma":
        import simplemma

        # simplemma has one dictionary for Bosnian, Croatian and Serbian.
        codes = tuple("hbs" if name == "serbian" else LANGUAGE_CODES[name] for name in languages)
        try:
            lemma = partial(
                simplemma.lemmatize, lang=codes, low_memory=True
            )  # a fifth of the memory
            return [lemma(word).lower() if word else word for word in words]
        except ValueError as error:
            raise UserError("word_forms='lemma' needs a language that simplemma has") from error
    if kind == "stem" and has_stemmer(languages):
        return Stemmer.Stemmer(languages[0], 0).stemWords(words)
    return words
