"""The ranker's base models. To add one, subclass `Signal` and list it here.

A model file names the signals that it has, so a new one leaves saved models as they are. These
names are also what the setting `omit_signals` takes.
"""

from collections.abc import Collection

from tftm.errors import SettingError
from tftm.ranker.signals.embedding import Embedding
from tftm.ranker.signals.label_statistics import Cooccurrence, LabelFrequency
from tftm.ranker.signals.learned_keywords import Keywords, WordPrecision
from tftm.ranker.signals.margin import Margin
from tftm.ranker.signals.name_match import NameMatch
from tftm.ranker.signals.signal import Signal
from tftm.ranker.signals.text_statistics import KnownShare, OutOfVocabularyMargin, TextLength
from tftm.ranker.signals.topic_signals import TopicCosine, TopicRatio
from tftm.text.training_data import LabelledCorpus

SIGNALS: dict[str, type[Signal]] = {
    "margin": Margin,  # Every ranker has this one.
    "keywords": Keywords,
    "precision": WordPrecision,
    "topic_cosine": TopicCosine,
    "topic_ratio": TopicRatio,
    "cooccurrence": Cooccurrence,
    "label_frequency": LabelFrequency,
    "text_length": TextLength,
    "guesses": OutOfVocabularyMargin,
    "known_share": KnownShare,
    "names": NameMatch,
    "encoder": Embedding,
}


def choose_signals(corpus: LabelledCorpus, omitted: Collection[str]) -> list[str]:
    """Name the signals that can learn from this corpus, less those that the user leaves out."""
    optional = [name for name in SIGNALS if name != "margin"]
    if not set(omitted) <= set(optional):
        raise SettingError("omit_signals", f"may name only {', '.join(optional)}")
    return [name for name in SIGNALS if name not in omitted and SIGNALS[name].applies_to(corpus)]
