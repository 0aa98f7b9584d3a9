"""Files to records. Nothing here imports TensorFlow, so a mistake is reported at once."""

from tftm.core.vocabulary import Vocabulary
from tftm.corpus.dataset import Corpus, read_corpus
from tftm.corpus.options import ReadOptions, Schema
from tftm.corpus.source import Record, Source
from tftm.corpus.vocabulary import read_vocabulary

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
