"""The steps that every model's `fit` shares."""

import html
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tftm.errors import UserError
from tftm.memory import release_freed_memory
from tftm.models.base import TopicModel, completion_perplexity
from tftm.models.run import Run, fixed_seed
from tftm.models.top_terms import TopTerms
from tftm.sampling.chain import Record, lay_out
from tftm.sampling.problem import Problem, TopicTerms
from tftm.sampling.schedule import Schedule
from tftm.scoring.bags import Tokens
from tftm.scoring.inference import Inference
from tftm.settings import PUBLIC_TERM_DOCUMENTS
from tftm.team import Team
from tftm.text.documents import Documents, Texts, as_texts, n_texts
from tftm.text.fitting import fit_vocabulary

_TOPICS_IN_TENSORBOARD = 200


class SampledModel(TopicModel):
    """A subclass states its `Problem`; the one chain driver does all the sampling."""

    @contextmanager
    def _fitting(
        self, texts: Texts, terms: Sequence[str] | None, team: Team, *identity: Any
    ) -> Iterator[tuple[Run, Documents]]:
        """Fit the vocabulary, and mark the model as fitted if the block succeeds."""
        if min(team.gather(n_texts(texts))) < 2:
            raise UserError(f"training needs at least 2 texts, but there are {n_texts(texts)}")
        self._forget()
        seed = team.gather(fixed_seed(self.random_state))[0]
        self.settings_ = self._plain_settings() | {"random_state": seed}
        self.beta_ = float(self.beta)
        self.vocabulary_, documents = fit_vocabulary(texts, self, team, terms)
        if isinstance(texts, list):
            texts.clear()  # the list is ours, and may be all that still holds the strings
        release_freed_memory(len(documents.terms))
        data = (documents.terms, documents.offsets, self.vocabulary_.terms, identity)
        run = Run(self, seed, team, type(self).__name__, self.settings_, data)
        yield run, documents
        own = documents.fingerprints().astype(np.uint32)
        self.fingerprints_ = np.unique(np.concatenate(team.gather(own)))
        self.n_documents_ = sum(team.gather(len(documents)))
        run.finish()

    def _sample(
        self,
        run: Run,
        documents: Documents,
        problem_of: Callable[[Any], Problem],
        held_out: Any,
        identifiable: bool,
        learn_priors: bool = False,
    ) -> tuple[dict[str, int], Record]:
        """Run the chains and keep their counts. `problem_of` takes rows, or `slice(None)` for all.

        Chains are averaged if their topics are `identifiable` as the same; if not, the best stays.
        Returns the layout's sizes, and the best chain's record.
        """
        layout = lay_out(problem_of(slice(None)), run.team)
        watching = None if held_out is None else self.vocabulary_.encode(as_texts(held_out))
        estimates = []
        for name in (f"chain-{number + 1}" for number in range(self.n_chains)):
            watcher = run.watcher(
                name,
                held_out_perplexity=None if watching is None else self._held_out_scorer(watching),
                top_terms=self._top_terms_page,
            )
            estimates.append(
                run.chain(name, layout, self.schedule(), watcher, learn_priors=learn_priors)
            )
        sizes = layout.sizes
        del layout
        best = min(estimates, key=lambda estimate: estimate.record.curve[-1][1])
        kept = estimates if identifiable else [best]
        counts: Any = sum(estimate.counts.matrix() for estimate in kept) / len(kept)
        self.topic_term_counts_ = counts.T.tocsr().astype(np.float32)
        self.topic_frequency_ = np.mean([each.counts.topic_frequency for each in kept], 0)
        self.perplexity_curve_, self.n_sweeps_ = best.record.curve, best.record.sweep
        self.beta_, self.log_likelihood_ = best.record.beta, best.record.log_likelihood
        self.sweep_seconds_ = sum(estimate.record.sweep_seconds for estimate in estimates)

        if run.logdir and watching is None and run.team.size == 1:
            # A chain of its own, so that asking for curves does not change the model.
            aside = run.held_out_rows(len(documents))
            scorer = self._held_out_scorer(documents[np.flatnonzero(aside)])
            watcher = run.watcher("held-out", held_out_perplexity=scorer, training=False)
            smaller = lay_out(problem_of(np.flatnonzero(~aside)), like=sizes)
            run.chain(
                "held-out",
                smaller,
                Schedule(self.n_sweeps_, 1, 1),
                watcher,
                learn_priors=learn_priors,
            )
        return sizes, best.record

    def _new_text_prior(self, training_alpha: Any) -> Any:
        return training_alpha

    def _held_out_scorer(self, documents: Documents) -> Callable[[TopicTerms, Any, float], float]:
        def perplexity(counts: TopicTerms, alpha: Any, beta: float) -> float:
            inference = Inference(counts, beta, self._new_text_prior(alpha))
            # Words that only held-out texts use are unknown, as they would be in new texts.
            seen = np.flatnonzero(counts.topic_frequency)
            known = documents.keeping(np.isin(documents.terms, seen))

            def completion(batch: Documents) -> Any:
                return inference.completion(Tokens.of_offsets(batch.terms, batch.offsets))

            return completion_perplexity(completion, known, counts.n_topics)

        return perplexity

    def _top_terms_page(self, counts: TopicTerms) -> str:
        """For TensorBoard, which reads Markdown but leaves a `pre` block's text alone."""
        public = self.vocabulary_.document_counts >= PUBLIC_TERM_DOCUMENTS
        table = TopTerms.of(counts.matrix(self._phi_prime(counts).value), public, 10)
        lines = (
            f"{self.topic_names_[topic]}: "
            + ", ".join(word for word, _ in table.of_topic(topic, self.vocabulary_.terms, 10))
            for topic in np.sort(np.argsort(-counts.topic_total.numpy())[:_TOPICS_IN_TENSORBOARD])
        )
        return "<pre>" + html.escape("\n".join(lines)) + "</pre>"
