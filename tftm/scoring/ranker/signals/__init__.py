"""What speaks for a label, one signal a file. A model file names those that it has."""

from tftm.scoring.ranker.signals.base import Signal
from tftm.scoring.ranker.signals.cooccurrence import Cooccurrence
from tftm.scoring.ranker.signals.guesses import Guesses
from tftm.scoring.ranker.signals.keywords import Keywords
from tftm.scoring.ranker.signals.known_share import KnownShare
from tftm.scoring.ranker.signals.label_frequency import LabelFrequency
from tftm.scoring.ranker.signals.margin import Margin
from tftm.scoring.ranker.signals.meaning import Meaning
from tftm.scoring.ranker.signals.names import NameMatch
from tftm.scoring.ranker.signals.precision import Precision
from tftm.scoring.ranker.signals.text_length import TextLength
from tftm.scoring.ranker.signals.topic_cosine import TopicCosine
from tftm.scoring.ranker.signals.topic_ratio import TopicRatio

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
