"""How often the intervals around `main_topic_of` hold, on generated corpora. See docs/results.md.

A source draws texts by LDA's own process. One model is fitted to it, and many files are counted.
"""

from collections.abc import Sequence

import numpy as np
from absl import app
from scipy.optimize import linear_sum_assignment

import tftm
from experiments.tables import print_table

N_TOPICS, N_TERMS, TRAINING_TEXTS, COUNTED_TEXTS = 8, 600, 2000, 40_000
FILE_SIZES = (30, 200, 2000)


def generate(size: int, length: int, generator: np.random.Generator) -> tuple[list, np.ndarray]:
    """Token lists, and each one's planted main topic. Topics differ in size, and share words."""
    phi = generator.dirichlet(np.full(N_TERMS, 0.05), N_TOPICS)
    prior = 0.3 / np.arange(1, N_TOPICS + 1)
    theta = generator.dirichlet(prior, size)
    counts = generator.multinomial(1 + generator.poisson(length - 1, size), theta @ phi)
    words = np.array([f"w{term}" for term in range(N_TERMS)])
    return [np.repeat(words, row).tolist() for row in counts], theta.argmax(1)


def coverage(length: int, seed: int = 0, counted: int = COUNTED_TEXTS) -> np.ndarray:
    """For each size of file, how often intervals hold the source's share of texts whose main topic
    that is: by the model, and as planted."""
    texts, planted = generate(TRAINING_TEXTS + 2 * counted, length, np.random.default_rng(seed))
    model = tftm.LDA(n_topics=N_TOPICS, random_state=seed).fit(texts[:TRAINING_TEXTS])
    # The source's shares come from other texts than those that are counted.
    source, files = slice(TRAINING_TEXTS, -counted), slice(-counted, None)
    rows = tftm.summarize(model, texts[source], by=planted[source])
    table = np.reshape([row["main_topic_of"] for row in rows], (-1, N_TOPICS)) / counted
    own_planted = linear_sum_assignment(-table[1:].T)[1]
    shares = np.array([table[0], np.bincount(planted[source])[own_planted] / counted])
    found = []
    for size in FILE_SIZES:
        rows = tftm.summarize(model, texts[files], by=np.arange(counted) // size)[N_TOPICS:]
        rows = [row for row in rows if row["texts"] == size]
        low, high = (
            np.array([row[end] for row in rows]).reshape(-1, 1, N_TOPICS)
            for end in ("share_low", "share_high")
        )
        found.append(((low <= shares) & (shares <= high)).mean((0, 2)))
    return np.array(found)


def main(_: Sequence[str]) -> None:
    header = ["Words a text", "Texts", "Holds the model's share", "Holds the planted share"]
    rows = (
        [str(length), f"{size:,}", *(f"{share:.0%}" for share in holds)]
        for length in (10, 60)
        for size, holds in zip(
            FILE_SIZES, np.mean([coverage(length, seed) for seed in range(3)], 0), strict=True
        )
    )
    print_table("Intervals for topics", header, rows)


if __name__ == "__main__":
    app.run(main)
