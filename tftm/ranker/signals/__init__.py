"""The ranker's signals, which are its sources of evidence for a label.

To add one:

1. Subclass `Signal`, write `features`, and list the class in `SIGNALS` below.
2. If it learns, write `fit`, and set `params_type` to the dataclass that `fit` returns.
3. If it should help to choose the shortlist, write `base_scores`, and name them in `score_names`.

A model file names the signals that it has, so a new one leaves saved models as they are. These
names are also what the setting `omit_signals` takes.
"""

from collections.abc import Collection

from tftm.errors import SettingError
from tftm.ranker.signals.embedding import Embedding
from tftm.ranker.signals.label_statistics import Cooccurrence, LabelFrequency
from tftm.ranker.signals.learned_keywords import LearnedKeywords, WordPrecision
from tftm.ranker.signals.margin import Margin
from tftm.ranker.signals.name_match import NameMatch
from tftm.ranker.signals.signal import Signal
from tftm.ranker.signals.text_statistics import KnownShare, OutOfVocabularyMargin, TextLength
from tftm.ranker.signals.topic_signals import TopicCosine, TopicRatio
from tftm.text.training_data import LabelledCorpus

SIGNALS: dict[str, type[Signal]] = {
    "margin": Margin,  # Every ranker has this one.
    "keywords": LearnedKeywords,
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
