"""CFS-LDA against LDA's top 10 terms and k-means, at sorting review sentences by aspect.

The reviews and their annotations are from Hu and Liu (2004) and Ding, Liu and Yu (2008).
See docs/cfs-lda.md. Needs:
python -m nltk.downloader product_reviews_1 product_reviews_2 averaged_perceptron_tagger_eng
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags
from nltk.stem import SnowballStemmer
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.model_selection import StratifiedKFold

import tftm
from experiments.tables import print_table, spread

FLAGS = flags.FLAGS
HEADER = ("Method", "Assigned", "Precision", "Recall", "F1", "AMI")
UNASSIGNED = -1
_FOLDS = _LEAST_SENTENCES = 5
_TOP_TERMS = 10
_TEXT: dict[str, Any] = {"language": "english", "word_forms": "stem", "stop_words": "builtin"}
_SAMPLER: dict[str, Any] = {
    "alpha": 0.1,
    "beta": 0.01,
    "learn_priors": False,
    "sweeps": 200,
    "n_samples": 10,
}
_ANNOTATION = re.compile(r"([^,\[\]{}]+)[\[{][+-]")  # as in "battery life[+2]"


class Product(NamedTuple):
    nouns: sparse.csr_array  # [sentences, terms] counts: what every method is given
    judged: np.ndarray  # the sentences with exactly one aspect, and that a common one
    aspects: np.ndarray  # [judged]


def read_sentences(annotated: str) -> tuple[list[str], list[set[str]]]:
    """Each sentence, and its aspects, stemmed so that "picture" and "pictures" are one."""
    stem = SnowballStemmer("english").stem
    lines = [line.split("##", 1) for line in annotated.splitlines() if "##" in line]
    aspects = [
        {" ".join(map(stem, name.split())) for name in _ANNOTATION.findall(marks)} - {""}
        for marks, _ in lines
    ]
    return [sentence for _, sentence in lines], aspects


def as_product(annotated: str) -> Product:
    sentences, aspects = read_sentences(annotated)
    reader = tftm.CFSLDA(n_topics=1, sweeps=0, nouns_only=True, **_TEXT).fit(sentences)
    only = {row: next(iter(names)) for row, names in enumerate(aspects) if len(names) == 1}
    sizes = Counter(only.values())
    judged = [row for row, name in only.items() if sizes[name] >= _LEAST_SENTENCES]
    nouns = reader.encode(sentences).counts(len(reader.terms_))
    return Product(nouns, np.array(judged), np.array([only[row] for row in judged]))


def read_products() -> list[Product]:
    from nltk.corpus import product_reviews_1, product_reviews_2

    return [
        as_product(corpus.raw(name))
        for corpus in (product_reviews_1, product_reviews_2)
        for name in corpus.fileids()
        if not name.startswith("README")
    ]


def group_sentences(
    nouns: sparse.csr_array, n_topics: int | None, seed: int
) -> dict[str, np.ndarray]:
    """Each method's group for each sentence. The three topic methods share one fitted Φ."""
    model = tftm.CFSLDA(n_topics=n_topics, nouns_only=False, random_state=seed, **_SAMPLER)
    phi = model.fit(nouns).components_
    assert len(model.terms_) == nouns.shape[1]
    place = np.argsort(np.argsort(-phi, 1, kind="stable"), 1)
    has_nouns = nouns.sum(1) > 0
    clusters = np.full(len(has_nouns), UNASSIGNED)
    vectors = TfidfTransformer().fit_transform(nouns[np.flatnonzero(has_nouns)])
    clusters[has_nouns] = KMeans(len(phi), n_init=10, random_state=seed).fit_predict(vectors)

    def best(scores: np.ndarray) -> np.ndarray:
        return np.where(scores.any(1) & has_nouns, scores.argmax(1), UNASSIGNED)

    return {
        "CFS-LDA": best(model.decision_function(nouns)),
        "LDA, top 10 terms": best(nouns @ (phi * (place < _TOP_TERMS)).T),
        "k-means": clusters,
        "LDA, largest θ": best(model.transform(nouns)),
        "One group for all": np.zeros(len(has_nouns), int),
    }


def judge(groups: np.ndarray, aspects: np.ndarray, seed: int) -> list[float]:
    """The figures of HEADER. A group stands for its commonest aspect in the other folds."""
    right = 0
    for known, tested in StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(
        groups, aspects
    ):
        for group in set(groups[known].tolist()) - {UNASSIGNED}:
            [(meaning, _)] = Counter(aspects[known][groups[known] == group]).most_common(1)
            right += int((aspects[tested][groups[tested] == group] == meaning).sum())
    n_assigned, size = int((groups != UNASSIGNED).sum()), len(groups)
    f1 = 2 * right / (n_assigned + size)
    agreement = adjusted_mutual_info_score(aspects, groups)
    return [n_assigned / size, right / max(n_assigned, 1), right / size, f1, agreement]


def method_rows(
    products: Sequence[Product], n_topics: int | None, n_seeds: int
) -> Iterator[list[str]]:
    figures = defaultdict(list)
    for nouns, judged, aspects in products:
        for seed in range(n_seeds):
            for name, groups in group_sentences(nouns, n_topics, seed).items():
                figures[name].append(judge(groups[judged], aspects, seed))
    for name, values in figures.items():
        by_seed = np.reshape(values, (len(products), n_seeds, -1)).mean(0)
        yield [name, *map(spread, by_seed.T)]


def main(arguments: list[str]) -> None:
    products = read_products()
    print(
        f"{len(products)} products, {sum(each.nouns.shape[0] for each in products):,} sentences; "
        f"{sum(len(each.judged) for each in products):,} judged, "
        f"on {sum(len(set(each.aspects)) for each in products)} aspects"
    )
    for topics in FLAGS.topics:
        rows = method_rows(products, None if topics == "search" else int(topics), FLAGS.seeds)
        title = f"Topics: {topics}. Percent, mean over products ± standard deviation over seeds"
        print_table(title, HEADER, rows)


if __name__ == "__main__":
    flags.DEFINE_list("topics", "10,30", "Numbers of topics; `search` takes CFS-LDA's choice.")
    flags.DEFINE_integer("seeds", 5, "Fits of each method on each product.", 1)
    app.run(main)
