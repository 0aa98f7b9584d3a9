"""How well LDA's topics match people's categories and read, and `similar`. See docs/results.md."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

import tftm
from experiments.tables import print_table, spread
from experiments.topic_peers import N_WORDS, Tokens, bertopic_topics, tomotopy_topics
from experiments.vectors import encoder_for

FLAGS = flags.FLAGS
N_TOPICS, WINDOW, N_QUERIES = 20, 10, 300


def read(corpus: str, split: str) -> Any:
    return tftm.read_corpus(Path(FLAGS.corpora, corpus, f"{split}.jsonl.gz"))


def chosen(*corpora: str) -> Sequence[str]:
    return FLAGS.only or corpora


def agreement_rows() -> Iterator[list[str]]:
    for corpus in chosen("banking77", "clinc150", "nhs_feedback", "hotel_de"):
        train = read(corpus, "train")
        single = [row for row, labels in enumerate(train.labels) if len(labels) == 1]
        truth = [train.labels[row][0] for row in single]
        n_topics, scores = min(len(set(truth)), 150), []
        for seed in range(FLAGS.seeds):
            variants: list[dict[str, Any]] = [{"alpha": 0.1}, {}]
            variants += [{"encoder": encoder_for(corpus)}] * FLAGS.encoder
            models = (tftm.LDA(n_topics=n_topics, random_state=seed, **own) for own in variants)
            groups = [model.fit(train.texts).predict(train.texts) for model in models]
            if FLAGS.encoder:
                vectors = encoder_for(corpus).encode(train.texts)
                groups.append(KMeans(n_topics, random_state=seed).fit_predict(vectors))
            scores.append([normalized_mutual_info_score(truth, own[single]) for own in groups])
        yield [corpus, str(n_topics), *map(spread, np.transpose(scores))]


def npmi(topics: Tokens, texts: Tokens) -> float:
    """Over pairs of a topic's words, in windows of the texts. A pair that never meets has -1."""
    listed, together, n_windows = set(chain.from_iterable(topics)), Counter[Any](), 0
    for text in filter(None, texts):
        for start in range(max(len(text) - WINDOW + 1, 1)):
            held = sorted(listed.intersection(text[start : start + WINDOW]))
            together.update([*held, *combinations(held, 2)])
            n_windows += 1

    def score(first: str, second: str) -> float:
        if not (joint := together[first, second] / n_windows):
            return -1.0
        return np.log(joint * n_windows**2 / (together[first] * together[second])) / -np.log(joint)

    pairs = (combinations(sorted(topic), 2) for topic in topics if len(topic) > 1)
    return float(np.mean([np.mean([score(*pair) for pair in own]) for own in pairs]))


def tokens_of(model: Any, texts: list[str]) -> Tokens:
    encoded, words = model.encode(texts), model.terms_
    terms = (encoded.terms[start:stop] for start, stop in pairwise(encoded.offsets))
    return [words[own[(own >= 0) & (own < len(words))]].tolist() for own in terms]


def words_of(model: Any, **options: Any) -> Tokens:
    lists = (model.top_terms(topic, N_WORDS, phrases=False, **options) for topic in range(N_TOPICS))
    return [[word for word, _ in pairs] for pairs in lists]


def coherence_rows() -> Iterator[list[str]]:
    for corpus in chosen("reuters", "nhs_feedback"):
        texts, seeds = read(corpus, "train").texts, range(FLAGS.seeds)
        models = [tftm.LDA(n_topics=N_TOPICS, random_state=seed).fit(texts) for seed in seeds]
        tokens, held_out = (
            tokens_of(models[0], own) for own in (texts, read(corpus, "test").texts)
        )
        tools = {
            "tftm": list(map(words_of, models)),
            "tftm, by Φ": [words_of(model, term_weighting="none") for model in models],
            "tomotopy": [tomotopy_topics(tokens, N_TOPICS, seed) for seed in seeds],
        }
        if FLAGS.encoder:
            encoder = encoder_for(corpus)
            guided = (model.set_params(encoder=encoder).fit(texts) for model in models)
            tools["tftm, encoder"] = list(map(words_of, guided))
        if FLAGS.bertopic:
            vectors = encoder_for(corpus).encode(texts)
            tools["BERTopic"] = bertopic_topics(
                FLAGS.bertopic, tokens, vectors, N_TOPICS, len(seeds)
            )
        for tool, runs in tools.items():
            listed = [list(chain.from_iterable(topics)) for topics in runs]
            leading = [Counter(word for own in topics for word in own[:5]) for topics in runs]
            yield [
                corpus,
                tool,
                spread([npmi(topics, held_out) for topics in runs]),
                spread([len(set(words)) / len(words) for words in listed]),
                str(max(max(uses.values()) for uses in leading)),
            ]


def planted(n_topics: int, n_texts: int, length: int, seed: int) -> sparse.csr_array:
    """Counts from LDA itself, with topics of unequal size and a fifth of common words."""
    generator, n_terms = np.random.default_rng(seed), 3000
    common = 1 / np.arange(3, n_terms + 3)
    phi = 0.8 * generator.dirichlet([0.02] * n_terms, n_topics) + 0.2 * common / common.sum()
    alpha = generator.uniform(0.5, 1.5, n_topics) * min(length / 50, 1) / n_topics
    mixtures = generator.dirichlet(alpha, n_texts) @ phi
    return sparse.csr_array(generator.multinomial(generator.poisson(length, n_texts), mixtures))


def auto_rows() -> Iterator[list[str]]:
    for n_topics, (n_texts, length) in product((3, 9, 22, 50), ((2000, 80), (6000, 10))):
        found = (
            tftm.LDA(n_topics="auto").fit(planted(n_topics, n_texts, length, seed)).topic_names_
            for seed in range(FLAGS.seeds)
        )
        yield [
            f"{n_texts:,} of {length} words",
            str(n_topics),
            ", ".join(str(len(own)) for own in found),
        ]


def similar_rows() -> Iterator[list[str]]:
    for corpus in chosen("reuters", "banking77", "nhs_feedback"):
        train, test = read(corpus, "train"), read(corpus, "test")
        queries = np.random.default_rng(0).permutation(len(test.texts))[:N_QUERIES].tolist()
        vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(test.texts)
        cosines = (vectors[queries] @ vectors.T).toarray()
        cosines[np.arange(len(queries)), queries] = -1
        found = [np.argsort(-cosines, 1, kind="stable")[:, :10].tolist()]
        models = [tftm.LDA(), tftm.LDA(n_topics=50), tftm.LabeledLDA()]
        models += [tftm.LDA(n_topics=50, encoder=encoder_for(corpus))] * FLAGS.encoder
        for model in models:
            index = model.fit(train.texts, train.labels).index(test.texts)
            found.append([[row for row, _ in index.similar(query)] for query in queries])
        shares = [
            sum(
                not set(test.labels[query]).isdisjoint(test.labels[row])
                for query, rows in zip(queries, lists, strict=True)
                for row in rows
            )
            for lists in found
        ]
        yield [corpus, *(spread([share / (10 * len(queries))]) for share in shares)]


def main(_: Sequence[str]) -> None:
    with_encoder = FLAGS.encoder
    if "agreement" in FLAGS.parts:
        header = ["Corpus", "Topics", "Fixed priors", "Default"]
        header += ["Encoder", "k-means on its vectors"] * with_encoder
        print_table("NMI between main topic and label, %", header, agreement_rows())
    if "coherence" in FLAGS.parts:
        header = [
            "Corpus",
            "Tool",
            "NPMI",
            "Diversity",
            "Most top fives with one word",
        ]
        print_table(f"{N_TOPICS} topics, on the test file, %", header, coherence_rows())
    if "auto" in FLAGS.parts:
        print_table("The number of topics", ["Texts", "Planted", "Found"], auto_rows())
    if "similar" in FLAGS.parts:
        header = ["Corpus", "tf-idf", "LDA", "LDA, 50 topics", "Labeled LDA"]
        header += ["LDA, 50 topics, encoder"] * with_encoder
        print_table("The top ten that share a label with the query, %", header, similar_rows())


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("parts", ["agreement", "coherence", "auto", "similar"], "The tables to make.")
    flags.DEFINE_list("only", None, "The corpora to use, in place of each table's own.")
    flags.DEFINE_integer("seeds", 3, "How many fits for each figure.", lower_bound=1)
    flags.DEFINE_boolean("encoder", True, "Also measure with a pretrained encoder.")
    flags.DEFINE_string("bertopic", None, "A Python that has BERTopic.")
    app.run(main)
