"""The peers whose topics tftm's are compared with. Each gets the tokens that tftm made.

BERTopic needs an environment of its own, so it runs this file as a script.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

N_WORDS = 10
type Tokens = Sequence[Sequence[str]]


def tomotopy_topics(tokens: Tokens, n_topics: int, seed: int) -> Tokens:
    """With its default priors, which it learns, and 1,000 sweeps."""
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, seed=seed + 1)
    for words in filter(None, tokens):
        model.add_doc(words)
    model.train(1000, workers=1)
    return [[word for word, _ in model.get_topic_words(at, N_WORDS)] for at in range(n_topics)]


def bertopic_topics(
    python: str, tokens: Tokens, vectors: np.ndarray, n_topics: int, n_seeds: int
) -> list[Tokens]:
    """For each seed: UMAP and HDBSCAN at its defaults, merged down to `n_topics`."""
    with TemporaryDirectory() as folder:
        job = {"tokens": tokens, "n_topics": n_topics, "n_seeds": n_seeds}
        Path(folder, "job.json").write_text(json.dumps(job))
        np.save(Path(folder, "vectors.npy"), vectors)
        subprocess.run([python, "-I", __file__, folder], check=True)
        return json.loads(Path(folder, "topics.json").read_text())


def _run_bertopic(folder: Path) -> None:
    from bertopic import BERTopic
    from sklearn.feature_extraction.text import CountVectorizer
    from umap import UMAP

    job, by_seed = json.loads((folder / "job.json").read_text()), []
    # BERTopic strips English texts of apostrophes and accents, so each word goes by a number.
    words = sorted({word for text in job["tokens"] for word in text})
    codes = {word: f"w{number}" for number, word in enumerate(words)}
    texts = [" ".join(map(codes.__getitem__, text)) for text in job["tokens"]]
    for seed in range(job["n_seeds"]):
        model = BERTopic(
            nr_topics=job["n_topics"] + 1,  # with the outliers
            umap_model=UMAP(15, 5, "cosine", min_dist=0.0, random_state=seed),
            vectorizer_model=CountVectorizer(token_pattern=r"w\d+"),
        )
        model.fit(texts, np.load(folder / "vectors.npy"))
        topics = (pairs for topic, pairs in model.get_topics().items() if topic >= 0)
        by_seed.append([[words[int(code[1:])] for code, _ in own if code] for own in topics])
    (folder / "topics.json").write_text(json.dumps(by_seed))


if __name__ == "__main__":
    _run_bertopic(Path(sys.argv[1]))
