"""Rows that `next_to_label` chooses, against more rows drawn at random. See docs/results.md.

A run starts from the labels' names alone, and answers each batch with the true labels.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

import tftm
from experiments.counts import tally
from experiments.tables import print_table, spread
from experiments.vectors import encoder_for

FLAGS = flags.FLAGS
CHOSEN, BATCH, UNLABELLED = 300, 50, 5000
RANDOM_ROWS = {"banking77": 500, "nhs_feedback": 400}
ACCURACY_AT = (100, 300)  # labelled rows

type Labels = list[Any]  # a list for each text, or None


class Outcome(NamedTuple):
    random: float  # R-precision
    chosen: float
    counts_hold: list[bool]  # for each label that was given
    counts_hold_with_copies: list[bool]
    accuracy_errors: list[float]
    accuracy_holds: list[bool]


class Run:
    def __init__(self, corpus: str, with_encoder: bool, seed: int) -> None:
        train, self._test = (
            tftm.read_corpus(Path(FLAGS.corpora, corpus, f"{split}.jsonl.gz"))
            for split in ("train", "test")
        )
        order = np.random.default_rng(seed).permutation(len(train.texts))
        self._texts = [train.texts[row] for row in order]
        self._truth: Labels = [train.labels[row] for row in order]
        self._vocabulary = sorted(tally(self._truth))
        self._encoder = encoder_for(corpus) if with_encoder else None
        self._n_random, self._seed = RANDOM_ROWS[corpus], seed

    def play(self) -> Outcome:
        texts = self._texts[: CHOSEN + UNLABELLED]
        labels: Labels = [None] * len(texts)
        model, random_rows, errors, holds = self._fit(labels), [], [], []
        for n_labelled in range(BATCH, CHOSEN + 1, BATCH):
            for row, at_random in tftm.choose_rows(model, texts, labels, BATCH, self._seed):
                labels[row] = self._truth[row]
                if at_random:
                    random_rows.append(row)
            model = self._fit(labels)
            if n_labelled in ACCURACY_AT:
                stated = tftm.accuracy_so_far(model, texts, labels, random_rows)
                assert stated is not None
                true = self._true_accuracy(model, labels)
                errors.append(stated.estimate - true)
                holds.append(stated.low <= true <= stated.high)

        counts_hold = with_copies = self._counts_hold(model, labels)
        answers = {text: own for text, own in zip(texts, labels, strict=True) if own is not None}
        if (copied := list(map(answers.get, texts))) != labels:
            with_copies = self._counts_hold(model, copied)
        random, chosen = self._score(self._fit_random_rows()), self._score(model)
        return Outcome(random, chosen, counts_hold, with_copies, errors, holds)

    def _fit(self, labels: Labels) -> tftm.LabeledLDA:
        model = tftm.LabeledLDA(encoder=self._encoder)
        return model.fit(self._texts[: len(labels)], labels, vocabulary=self._vocabulary)

    def _fit_random_rows(self) -> tftm.LabeledLDA:
        n_unlabelled = min(UNLABELLED, len(self._texts) - self._n_random)
        return self._fit(self._truth[: self._n_random] + [None] * n_unlabelled)

    def _score(self, model: tftm.LabeledLDA) -> float:
        return model.score(self._test.texts, self._test.labels)

    def _true_accuracy(self, model: tftm.LabeledLDA, labels: Labels) -> float:
        """Over the test file's different texts, less those that were labelled."""
        new: dict[str, Any] = dict(zip(self._test.texts, self._test.labels, strict=True))
        for text, own in zip(self._texts, labels, strict=False):
            if own is not None:
                new.pop(text, None)
        pairs = zip(model.predict(list(new), top_k=1), new.values(), strict=True)
        return float(np.mean([bool(best) and best[0] in true for best, true in pairs]))

    def _counts_hold(self, model: tftm.LabeledLDA, labels: Labels) -> list[bool]:
        true = tally(self._truth[: len(labels)])
        rows = tftm.summarize(model, self._texts[: len(labels)], labels)
        return [row["low"] <= true[row["label"]] <= row["high"] for row in rows if row["counted"]]


def table_rows() -> Iterator[list[str]]:
    for corpus in FLAGS.only:
        for with_encoder in (False, True):
            outcomes = [Run(corpus, with_encoder, seed).play() for seed in range(FLAGS.seeds)]
            random, chosen, *lists = zip(*outcomes, strict=True)
            counts_hold, with_copies, errors, holds = map(np.concatenate, lists)
            yield [
                corpus,
                "english" if with_encoder else "none",
                f"{spread(random)} ({RANDOM_ROWS[corpus]})",
                spread(chosen),
                f"{counts_hold.mean():.0%}",
                f"{with_copies.mean():.0%}",
                spread(errors, "+"),
                f"{holds.sum()} of {len(holds)}",
            ]


def main(_: Sequence[str]) -> None:
    header = ["Corpus", "Encoder", "Random (rows)", f"{CHOSEN} chosen", "Counts hold"]
    header += ["With copies labelled", "Accuracy's error", "Accuracy holds"]
    print_table("R-precision on the test file, %, and 90% intervals", header, table_rows())


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("only", list(RANDOM_ROWS), "The corpora to use.")
    flags.DEFINE_integer("seeds", 1, "How many runs for each row of the table.", lower_bound=1)
    flags.register_validator("only", set(RANDOM_ROWS).issuperset, "names an unknown corpus")
    app.run(main)
