"""The library's calls, as the worker process makes them. Texts go by their numbers."""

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
from tftm.text.encoder.custom import Custom
from tftm.text.encoder.pretrained import Pretrained
from tftm.text.vectors import CachingEncoder
from tftm.web.review.advice import Candidate, Labels, Pick, Theme
from tftm.web.review.events import Measured
from tftm.web.review.handover import private_output

_CANDIDATES, _EVIDENCE_WORDS = 9, 4  # a digit for each candidate
_MOST_UNLABELLED = 5000  # in a background fit, so that it stays short
_MOST_THEMES, _TEXTS_A_THEME, _THEME_WORDS, _THEME_EXAMPLES = 12, 30, 6, 2
_THEME_KEYWORDS, _KEYWORD_SHARE = 12, 0.5


class _RememberingEncoder(Encoder):
    """Encodes each text once. Unlike a wrapper, it is saved in a model as the encoder itself."""

    def __init__(self, model: Pretrained | Custom) -> None:
        super().__init__(model)
        self._memory = CachingEncoder(Encoder(model))

    def encode(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        return self._memory.encode(texts)


class Learner:
    """Suggestions may be asked for on one thread while another fits."""

    def __init__(self, texts: list[str], copies: list[int], encoder: str | None) -> None:
        self._texts, self._copies, self._encoder_name = texts, copies, encoder
        self._model: LabeledLDA | None = None

    def fit(self, labels: Labels, vocabulary: Vocabulary) -> None:
        rows = [row for row, own in enumerate(labels) if own is not None]
        rows += self._unlabelled_sample(labels)
        self._model = LabeledLDA(encoder=self._encoder).fit(
            [self._texts[row] for row in rows], [labels[row] for row in rows], vocabulary=vocabulary
        )

    def choose(self, queue: str, labels: Labels, skipped: list[int], n: int) -> list[Pick]:
        model, texts = self._model, self._texts
        if queue == "useful":
            return self._most_useful(labels, skipped, n)
        if model is None:
            return []
        if queue == "unfitting":
            return list(map(Pick, fitting_no_label(model, texts, labels, n, exclude=skipped)))
        return list(map(Pick, likely_mistakes(model, texts, labels, len(texts))))

    def advise(self, numbers: list[int]) -> list[list[Candidate]]:
        """Each text's best labels with their evidence, also those that would not be chosen."""
        if self._model is None or not numbers:
            return [[] for _ in numbers]
        model, texts = self._model.fitted_, [self._texts[number] for number in numbers]
        ranked = model.rank(model.read(texts), _CANDIDATES)
        best = [
            own[own >= 0][: max(_CANDIDATES, n_chosen)].tolist()
            for own, n_chosen in zip(ranked.labels, ranked.n_chosen, strict=True)
        ]
        evidence = model.explain(texts, best, _EVIDENCE_WORDS)

        def candidate(row: int, place: int) -> Candidate:
            return Candidate(
                label=str(model.labels.labels[best[row][place]]),
                chosen=bool(place < ranked.n_chosen[row]),
                probability=float(ranked.probabilities[row, place]) if model.measured else None,
                spans=[span for word in evidence[row][place] for span in word.spans],
            )

        return [
            [candidate(row, place) for place in range(len(own))] for row, own in enumerate(best)
        ]

    def measure(self, labels: Labels, drawn_at_random: list[int]) -> Measured | None:
        if self._model is None:
            return None
        accuracy = accuracy_so_far(self._model, self._texts, labels, drawn_at_random)
        n_labelled = len(labels) - labels.count(None)
        return Measured(n_labelled, **accuracy._asdict()) if accuracy else None

    def discover_themes(self, labels: Labels) -> list[Theme]:
        """Among the unlabelled texts, the commonest first."""
        texts = [self._texts[row] for row in self._unlabelled_sample(labels)]
        n_topics = int(np.clip(len(texts) // _TEXTS_A_THEME, 2, _MOST_THEMES))
        model = LDA(n_topics=n_topics, encoder=self._encoder).fit(texts)
        shares, index = model.transform(texts).mean(0), model.index(texts)
        counts, themes = model.topic_term_counts_, []
        # As a keyword, "great" would put its theme's label on every second review.
        is_own = counts.toarray() >= _KEYWORD_SHARE * counts.sum(0)
        for topic in np.argsort(-shares).tolist():
            words = [word for word, _ in model.top_terms(topic, _THEME_WORDS)]
            own = set(model.terms_[is_own[topic]])
            listed = model.top_terms(topic, _THEME_KEYWORDS, phrases=False)
            keywords = [word for word, _ in listed if word in own]
            typical = [texts[row] for row, _ in index.typical(topic, _THEME_EXAMPLES)]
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
        return _RememberingEncoder.open(self._encoder_name) if self._encoder_name else None

    def _most_useful(self, labels: Labels, skipped: list[int], n: int) -> list[Pick]:
        """Chosen among rows, as a text that many rows hold is worth more."""
        text_of = np.repeat(np.arange(len(labels)), self._copies).tolist()
        chosen = choose_rows(
            self._model,
            [self._texts[text] for text in text_of],
            [labels[text] for text in text_of],
            n,
            exclude=np.searchsorted(text_of, skipped).tolist(),
        )
        return [Pick(text_of[row], at_random) for row, at_random in chosen]

    def _unlabelled_sample(self, labels: Labels) -> list[int]:
        """Nearly the same texts each time, whose vectors are therefore known."""
        shuffled = np.random.default_rng(0).permutation(len(labels)).tolist()
        return [row for row in shuffled if labels[row] is None][:_MOST_UNLABELLED]
