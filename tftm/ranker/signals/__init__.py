"""What speaks for a label, one signal a file. A model file names those that it has."""

from tftm.ranker.signals.cooccurrence import Cooccurrence
from tftm.ranker.signals.embedding import Meaning
from tftm.ranker.signals.guesses import Guesses
from tftm.ranker.signals.keywords import Keywords
from tftm.ranker.signals.known_share import KnownShare
from tftm.ranker.signals.label_frequency import LabelFrequency
from tftm.ranker.signals.margin import Margin
from tftm.ranker.signals.name_match import NameMatch
from tftm.ranker.signals.precision import Precision
from tftm.ranker.signals.signal import Signal
from tftm.ranker.signals.text_length import TextLength
from tftm.ranker.signals.topic_cosine import TopicCosine
from tftm.ranker.signals.topic_ratio import TopicRatio

SIGNALS: dict[str, type[Signal]] = {
    "margin": Margin,  # always there, and first
    "keywords": Keywords,
    "precision": Precision,
    "topic_cosine": TopicCosine,
    "topic_ratio": TopicRatio,
    "cooccurrence": Cooccurrence,
    "label_frequency": LabelFrequency,
    "text_length": TextLength,
    "guesses": Guesses,
    "known_share": KnownShare,
    "names": NameMatch,
    "encoder": Meaning,
}
