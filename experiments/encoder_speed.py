"""The English encoder's speed beside onnxruntime's in float32. Run nothing beside it.

--corpora names a folder that holds banking77 and reuters, each a folder with test.jsonl.gz. The
race needs `pip install ".[peers]"`. Both sides tokenise, and read the same pieces of each text.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from absl import app, flags, logging

import tftm
from experiments.encoder_peer import OnnxEncoder
from experiments.tables import print_table
from experiments.timing import seconds_of, shown, side_by_side

FLAGS = flags.FLAGS
N_TEXTS = {"banking77": 3000, "reuters": 500}
TOKENS_A_BATCH = (128, 256, 512, 1024, 2048, 4096)
SHORT_TEXT = "My new card has still not arrived."
HEADER = ("Corpus", "Texts", "tftm", "onnxruntime", "Ratio", "Its batching", "Lowest cosine")


def start_up() -> Iterator[tuple[str, str]]:
    """Opening includes the download, if this machine has not had the model before."""
    yield "Import, with TensorFlow", shown(seconds_of(lambda: tftm.Encoder))
    for name in ("english", "multilingual"):
        opening = partial(tftm.Encoder.open, name)
        yield f"Opening {name}", _first_and_later(opening)
        yield f"One short text, {name}", _first_and_later(partial(opening().encode, [SHORT_TEXT]))


def _first_and_later(job: Callable[[], object]) -> str:
    first = seconds_of(job)
    (later,) = side_by_side(FLAGS.repeats, partial(seconds_of, job))
    return f"{shown(first)} / {shown(later)}"


def best_batching(texts: list[str]) -> tuple[OnnxEncoder, int]:
    """The peer's fastest number of callers and of tokens a batch."""
    peers = [OnnxEncoder(n_callers) for n_callers in {1, joblib.cpu_count()}]
    choices = [(peer, size) for peer in peers for size in TOKENS_A_BATCH]
    timers = [partial(seconds_of, partial(peer.encode, texts, size)) for peer, size in choices]
    return choices[np.argmin(side_by_side(FLAGS.repeats, *timers))]


def race(corpus: Path, n_texts: int) -> tuple[str, ...]:
    texts = tftm.read_corpus(corpus / "test.jsonl.gz").texts
    # Distinct, because tftm alone would encode equal texts once.
    texts = [text for text in dict.fromkeys(texts) if text.strip()][:n_texts]
    peer, tokens_a_batch = best_batching(texts[::5])
    ours = partial(tftm.Encoder.open("english").encode, texts)
    theirs = partial(peer.encode, texts, tokens_a_batch)
    cosines = (ours() * theirs()).sum(axis=1)  # which also warms both up
    our_seconds, their_seconds = side_by_side(
        FLAGS.repeats, partial(seconds_of, ours), partial(seconds_of, theirs)
    )
    return (
        corpus.name,
        f"{len(texts):,}",
        f"{len(texts) / our_seconds:,.0f}",
        f"{len(texts) / their_seconds:,.0f}",
        f"{their_seconds / our_seconds:.2f}×",
        f"{peer.n_callers} × {tokens_a_batch} tokens",
        f"{cosines.min():.5f}",
    )


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)  # or the Hub's client logs every request
    print_table("Start-up: the first time / later", ("Step", "Time"), start_up())
    races = (
        race(Path(FLAGS.corpora, name), max(int(n_texts * FLAGS.share), 1))
        for name, n_texts in N_TEXTS.items()
    )
    print_table("Texts a second", HEADER, races)


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "The folder of corpora.", required=True)
    flags.DEFINE_integer("repeats", 5, "Rounds of each race.", lower_bound=1)
    flags.DEFINE_float("share", 1.0, "The share of the texts to use, for a quick look.")
    app.run(main)
