"""All the machine learning of a review. It runs in the learner's process, with TensorFlow."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tftm.active.accuracy import accuracy_so_far
from tftm.active.selection import choose_rows, fitting_no_label, likely_mistakes
from tftm.corpus import ReadOptions, Vocabulary, read_corpus
from tftm.errors import UserError
from tftm.estimators.classes import LDA, LabeledLDA
from tftm.report import write_report
from tftm.text.encoder import Encoder
from tftm.text.encoder.custom import CustomEncoder
from tftm.text.encoder.pretrained import PretrainedEncoder
from tftm.text.vectors import CachingEncoder
from tftm.web.review.events import Measured
from tftm.web.review.handover import private_output
from tftm.web.review.messages import Candidate, LabelsByText, QueuedText, Theme

_N_CANDIDATES = 9  # labels offered for a text, one for each digit key
_N_EVIDENCE_WORDS = 4  # highlighted for each candidate
_MAX_UNLABELLED = 5000  # texts in a background fit, so that it stays short
_MAX_THEMES = 12
_TEXTS_PER_THEME = 30
_WORDS_PER_THEME = 6
_EXAMPLES_PER_THEME = 2
_MAX_KEYWORDS_PER_THEME = 12
_MIN_KEYWORD_SHARE = 0.5  # of a word's tokens that must be in the theme, for it to be a keyword


class _SavableCachingEncoder(Encoder):
    """Gives `CachingEncoder` the identity of the encoder that it wraps.

    A model that is fitted with a bare `CachingEncoder` records it as a custom object, and its file
    could not be opened without that object.
    """

    def __init__(self, model: PretrainedEncoder | CustomEncoder) -> None:
        super().__init__(model)
        self._cache = CachingEncoder(Encoder(model))

    def encode(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        return self._cache.encode(texts)


class Learner:
    """Fits models to a review's texts, which it refers to by their numbers.

    `row_counts` says how many rows of DATA hold each text. One thread may ask for suggestions while
    another fits.
    """

    def __init__(self, texts: list[str], row_counts: list[int], encoder: str | None) -> None:
        self._texts, self._row_counts, self._encoder_name = texts, row_counts, encoder
        self._model: LabeledLDA | None = None

    def fit(self, labels: LabelsByText, vocabulary: Vocabulary) -> None:
        """Fit a new model to the labelled texts and a sample of the unlabelled ones."""
        rows = [row for row, given in enumerate(labels) if given is not None]
        rows += self._unlabelled_sample(labels)
        self._model = LabeledLDA(encoder=self._encoder).fit(
            [self._texts[row] for row in rows], [labels[row] for row in rows], vocabulary=vocabulary
        )

    def choose(
        self, queue: str, labels: LabelsByText, skipped: list[int], n: int
    ) -> list[QueuedText]:
        """Return the next `n` texts of a queue, or all of them for the queue of mistakes."""
        model, texts = self._model, self._texts
        if queue == "useful":
            return self._most_useful(labels, skipped, n)
        if model is None:
            return []
        if queue == "unfitting":
            return list(map(QueuedText, fitting_no_label(model, texts, labels, n, exclude=skipped)))
        return list(map(QueuedText, likely_mistakes(model, texts, labels, len(texts))))

    def advise(self, numbers: list[int]) -> list[list[Candidate]]:
        """Return each text's best labels with their evidence, even those below the threshold."""
        if self._model is None or not numbers:
            return [[] for _ in numbers]
        model, texts = self._model.fitted_, [self._texts[number] for number in numbers]
        ranked = model.rank(model.read(texts), _N_CANDIDATES)
        best = [
            ranking[ranking >= 0][: max(_N_CANDIDATES, n_chosen)].tolist()
            for ranking, n_chosen in zip(ranked.labels, ranked.n_chosen, strict=True)
        ]
        evidence = model.explain(texts, best, _N_EVIDENCE_WORDS)

        def candidate(row: int, rank: int) -> Candidate:
            return Candidate(
                label=str(model.labels.labels[best[row][rank]]),
                chosen=bool(rank < ranked.n_chosen[row]),
                probability=None if model.is_zero_shot else float(ranked.probabilities[row, rank]),
                spans=[span for word in evidence[row][rank] for span in word.spans],
            )

        return [
            [candidate(row, rank) for rank in range(len(ranking))]
            for row, ranking in enumerate(best)
        ]

    def measure(self, labels: LabelsByText, drawn_at_random: list[int]) -> Measured | None:
        """Estimate the model's accuracy from the texts drawn at random, if there are enough."""
        if self._model is None:
            return None
        accuracy = accuracy_so_far(self._model, self._texts, labels, drawn_at_random)
        n_labelled = len(labels) - labels.count(None)
        return Measured(n_labelled, **accuracy._asdict()) if accuracy else None

    def discover_themes(self, labels: LabelsByText) -> list[Theme]:
        """Fit LDA to the unlabelled texts, and return its topics, the commonest first."""
        texts = [self._texts[row] for row in self._unlabelled_sample(labels)]
        n_topics = int(np.clip(len(texts) // _TEXTS_PER_THEME, 2, _MAX_THEMES))
        model = LDA(n_topics=n_topics, encoder=self._encoder).fit(texts)
        shares, index = model.transform(texts).mean(0), model.index(texts)
        counts = model.topic_term_counts_
        # As a keyword, "great" would put its theme's label on every second review.
        is_specific = counts.toarray() >= _MIN_KEYWORD_SHARE * counts.sum(0)
        themes = []
        for topic in np.argsort(-shares).tolist():
            words = [word for word, _ in model.top_terms(topic, _WORDS_PER_THEME)]
            specific = set(model.terms_[is_specific[topic]])
            top_words = model.top_terms(topic, _MAX_KEYWORDS_PER_THEME, phrases=False)
            keywords = [word for word, _ in top_words if word in specific]
            typical = [texts[row] for row, _ in index.typical(topic, _EXAMPLES_PER_THEME)]
            themes.append(Theme(words, keywords, float(shares[topic]), typical))
        return [theme for theme in themes if theme.words]

    def hand_over(
        self, sheet: Path, options: ReadOptions, vocabulary: Vocabulary, model: Path, report: Path
    ) -> None:
        """Train on the labelled spreadsheet as it was written, as `tftm train` would."""
        if not vocabulary:
            raise UserError("there are no labels yet")
        corpus = read_corpus(sheet, options, optional_labels=True, known_labels=vocabulary)
        trained = LabeledLDA(encoder=self._encoder)
        trained.fit(corpus.texts, corpus.labels, vocabulary=vocabulary, groups=corpus.groups)
        # The model file is to name the encoder as the user did, though an object was passed.
        settings = trained.fitted_.settings | {"encoder": self._encoder_name}
        trained = LabeledLDA.of_fitted(replace(trained.fitted_, settings=settings))
        with private_output(model) as scratch:
            trained.remember(corpus).save(scratch)
        with private_output(report) as scratch:
            write_report(
                trained, scratch, corpus.texts, corpus.labels, groups=corpus.groups,
                mistakes=False, data_name=sheet, model_name=model,
            )  # fmt: skip

    @cached_property
    def _encoder(self) -> Encoder | None:
        return _SavableCachingEncoder.open(self._encoder_name) if self._encoder_name else None

    def _most_useful(self, labels: LabelsByText, skipped: list[int], n: int) -> list[QueuedText]:
        """Choose among rows, not distinct texts, as a text with many duplicates is worth more."""
        text_of = np.repeat(np.arange(len(labels)), self._row_counts).tolist()
        chosen = choose_rows(
            self._model,
            [self._texts[text] for text in text_of],
            [labels[text] for text in text_of],
            n,
            exclude=np.searchsorted(text_of, skipped).tolist(),
        )
        return [QueuedText(text_of[row], at_random) for row, at_random in chosen]

    def _unlabelled_sample(self, labels: LabelsByText) -> list[int]:
        """Return nearly the same unlabelled texts each time, so that their vectors are cached."""
        shuffled = np.random.default_rng(0).permutation(len(labels)).tolist()
        return [row for row in shuffled if labels[row] is None][:_MAX_UNLABELLED]
