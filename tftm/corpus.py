"""The public interface for reading texts, labels and vocabularies from files.

Nothing here imports TensorFlow, so a mistake in a file is reported at once.
"""

from tftm.data.vocabulary import Vocabulary
from tftm.io.dataset import Corpus, read_corpus
from tftm.io.options import ReadOptions, Schema
from tftm.io.source import Record, Source
from tftm.io.vocabularies.loading import read_vocabulary

__all__ = [
    "Corpus",
    "ReadOptions",
    "Record",
    "Schema",
    "Source",
    "Vocabulary",
    "read_corpus",
    "read_vocabulary",
]
