"""Which of some languages a text is in, by simplemma's dictionaries, as in Annif."""

from collections.abc import Sequence

from simplemma import LanguageDetector
from simplemma.strategies import DefaultStrategy

from tftm.errors import UserError

_UNKNOWN = "unk"


def language_shares(text: str, languages: Sequence[str]) -> list[tuple[str | None, float]]:
    """The share of the words that each language knows, highest first. None's are known to none."""
    detector = LanguageDetector(
        tuple(dict.fromkeys(languages)), lemmatization_strategy=DefaultStrategy(low_memory=True)
    )
    try:
        shares = detector.proportion_in_each_language(text)
    except ValueError:
        raise UserError("unsupported candidate languages") from None
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])
    return [(None if code == _UNKNOWN else code, share) for code, share in ranked]
