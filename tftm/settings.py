"""Every estimator argument, declared once, with its range. Each is also a command-line flag.

Needs only the standard library, so that `--help` and a bad value are answered at once.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from tftm.errors import UserError
from tftm.sampling.schedule import Schedule

# `terms`, the report and TensorBoard hide terms found in fewer texts: they may be private.
PUBLIC_TERM_DOCUMENTS = 3
TERM_WEIGHTINGS = ("none", "tfitf", "tfitf-sqrt", "tfitf-weight", "tfitf-entropy")
# These say how a fit is watched and resumed, not what it learns. A model file leaves them out.
RUN_SETTINGS = ("logdir", "progress", "checkpoint_dir", "checkpoint_seconds")
_PRIOR = {"low": 1e-9, "high": 1e6}


def _setting(default: Any, kind: str, description: str, **limits: Any) -> Any:
    """`kind` is int, float, bool, str, path, words, ints or seeds. Limits: low, high, choices."""
    return field(default=default, metadata={"kind": kind, "help": description, **limits})


@dataclass(kw_only=True, eq=False, repr=False)
class TextSettings:
    language: str = _setting(
        "auto", "str", "The texts' language, by English name or code; auto to tell it; or none."
    )
    word_forms: str = _setting(
        "auto", "str", "What joins a word's forms into one term. auto stems strings, not tokens.",
        choices=("auto", "stem", "lemma", "wordnet", "none"),
    )  # fmt: skip
    stop_words: str = _setting(
        "auto", "str", "The stop list. auto is the built-in one for strings, and none for tokens.",
        choices=("auto", "builtin", "nltk", "none"),
    )  # fmt: skip
    extra_stop_words: Sequence[str] | None = _setting(None, "words", "More stop words.")
    min_documents: int = _setting(1, "int", "Drop terms found in fewer texts.", low=1)
    max_share: float = _setting(
        1.0, "float", "Terms in a larger share of texts become stop words.", low=1e-9, high=1
    )
    max_terms: int | None = _setting(None, "int", "Keep only the most widespread terms.", low=1)
    match_prefixes: bool = _setting(
        True, "bool", "Read a new word as the known word that begins most like it."
    )
    nouns_only: bool = _setting(False, "bool", "Keep only nouns, by NLTK's English tagger.")


@dataclass(kw_only=True, eq=False, repr=False)
class ModelSettings(TextSettings):
    alpha: float | None = _setting(None, "float", "A document's prior for one topic.", **_PRIOR)
    alpha_total: float | None = _setting(
        None, "float", "In place of alpha: a prior shared among a document's topics.", **_PRIOR
    )
    beta: float = _setting(0.01, "float", "A topic's prior for one term.", **_PRIOR)
    sweeps: int | None = _setting(
        None, "int", "Sweeps in all. By default, until perplexity is stable.", low=0
    )
    burn_in: int | None = _setting(None, "int", "Sweeps before any sample is kept.", low=0)
    n_samples: int | None = _setting(None, "int", "Samples kept; usually 10.", low=1)
    sample_interval: int | None = _setting(None, "int", "Sweeps between samples; usually 5.", low=1)
    n_chains: int = _setting(1, "int", "Independent chains.", low=1)
    term_weighting: str = _setting(
        "tfitf-entropy", "str",
        "Φ′: plain Φ; Eq. 7; its square root; the Eq. 6 weight alone; or that weight with a "
        "damped term frequency and a term's topics counted by entropy.",
        choices=TERM_WEIGHTINGS,
    )  # fmt: skip
    eta: float = _setting(50.0, "float", "The scale of TF-ITF and CF weights.", low=0, high=1e6)
    gamma: float = _setting(0.001, "float", "The smoothing of TF-ITF and CF weights.", **_PRIOR)
    random_state: Any = _setting(0, "int", "The seed. One seed gives one model.", low=0, high=2**64)
    logdir: Any = _setting(None, "path", "A folder for TensorBoard's curves.")
    progress: bool = _setting(False, "bool", "Show a progress bar.")
    checkpoint_dir: Any = _setting(None, "path", "A folder in which a long fit saves its progress.")
    checkpoint_seconds: float = _setting(
        10.0, "float", "The least time between checkpoints.", low=0
    )

    def schedule(self) -> Schedule:
        return Schedule.plan(self.sweeps, self.burn_in, self.n_samples, self.sample_interval)

    def check(self) -> None:
        """Raise `UserError` for a value out of range, or for values that do not fit together."""
        for setting in fields(self):
            value = getattr(self, setting.name)
            unset = value is None and setting.default is None
            generator = setting.name == "random_state" and (
                value is None or hasattr(value, "randint")
            )
            if not unset and not generator and (wanted := _unmet(value, setting.metadata)):
                raise UserError(f"{setting.name} must be {wanted}, not {value!r}")
        if self.alpha is not None and self.alpha_total is not None:
            raise UserError("give alpha or alpha_total, not both")
        self.schedule()


@dataclass(kw_only=True, eq=False, repr=False)
class LabeledSettings(ModelSettings):
    scorer: str = _setting(
        "ranker", "str", "What ranks the labels of a new text.",
        choices=("ranker", "cosine", "posterior"),
    )  # fmt: skip
    beta: float = _setting(0.1, "float", "A topic's prior for one term.", **_PRIOR)
    token_weighting: str = _setting(
        "none", "str", "cf weighs a token by how few labels use its term.", choices=("none", "cf")
    )
    topics_per_label: int = _setting(1, "int", "Topics for each label.", low=1, high=1000)
    background_topics: int = _setting(
        0, "int", "Topics open to every text and never suggested.", low=0, high=1000
    )
    label_prior: float | None = _setting(
        None, "float", "A new text's prior, shared among all labels (A).", **_PRIOR
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DependencySettings(LabeledSettings):
    n_label_topics: int | None = _setting(
        None, "int", "Topics over labels (T); 1 is Prior-LDA. By default it grows with the labels.",
        low=1, high=4096,
    )  # fmt: skip
    dependency_strength: float | None = _setting(
        None, "float", "How much the label topics add to a text's prior (η).", low=0, high=1e6
    )
    label_topic_prior: float = _setting(
        1.0, "float", "A new text's prior, shared among the label topics (G).", **_PRIOR
    )
    label_topic_alpha: float = _setting(
        0.01, "float", "A training text's prior for one label topic.", **_PRIOR
    )
    label_smoothing: float | None = _setting(
        None, "float", "A label topic's prior for one label.", **_PRIOR
    )
    training_prior: str = _setting(
        "dependent", "str",
        "How η is shared among a training text's labels: by the label topics, equally "
        "(Eq. 1 read literally), or not at all (Rubin et al.).",
        choices=("dependent", "literal", "flat"),
    )  # fmt: skip


@dataclass(kw_only=True, eq=False, repr=False)
class LDASettings(ModelSettings):
    n_topics: int | None = _setting(
        None, "int", "How many topics. By default 10 for LDA; CFS-LDA searches.", low=1, high=4096
    )
    learn_priors: bool = _setting(False, "bool", "Learn α for each topic, and β, during burn-in.")
    seed_words: Mapping[Any, Sequence[str]] | None = _setting(
        None, "seeds", "Words that start topics off, under each topic's name or number."
    )
    topic_names: Sequence[str] | None = _setting(None, "words", "Names for the first topics.")
    term_weighting: str = _setting(
        "none", "str", "What orders a topic's terms.", choices=TERM_WEIGHTINGS
    )


@dataclass(kw_only=True, eq=False, repr=False)
class CFSSettings(LDASettings):
    nouns_only: bool = _setting(True, "bool", "Keep only nouns, by NLTK's English tagger.")
    topic_counts: Sequence[int] | None = _setting(
        None, "ints", "The numbers of topics to try. By default, from 2 until more stop helping.",
        low=1, high=4096,
    )  # fmt: skip
    criterion: str = _setting(
        "perplexity", "str",
        "What picks the number of topics: held-out perplexity, or the harmonic-mean likelihood.",
        choices=("perplexity", "harmonic-mean"),
    )  # fmt: skip

    def check(self) -> None:
        super().check()
        if self.n_topics is not None and self.topic_counts is not None:
            raise UserError("give n_topics or topic_counts, not both")


def _unmet(value: Any, rule: Mapping[str, Any]) -> str | None:
    """What the value should have been, if it is not."""
    kind, low, high = rule["kind"], rule.get("low", 0), rule.get("high", 10**9)

    def is_list(items: Any, of: type) -> bool:
        listed = hasattr(items, "__len__") and not isinstance(items, str | Mapping)
        return listed and all(isinstance(item, of) for item in items)

    def in_range(number: Any, of: type) -> bool:
        return isinstance(number, of) and not isinstance(number, bool) and low <= number <= high

    if "choices" in rule:
        fits = isinstance(value, str) and value in rule["choices"]
        return None if fits else f"one of {', '.join(rule['choices'])}"
    span = f"from {low:g} to {high:g}"
    test, wanted = {
        "int": (lambda: in_range(value, Integral), f"a whole number {span}"),
        "float": (lambda: in_range(value, Real), f"a number {span}"),
        "bool": (lambda: value in (True, False), "True or False"),
        "str": (lambda: isinstance(value, str), "a string"),
        "path": (lambda: isinstance(value, str | os.PathLike), "a path"),
        "words": (lambda: is_list(value, str), "a list of strings"),
        "ints": (
            lambda: (
                is_list(value, Integral)
                and len(value)
                and all(in_range(n, Integral) for n in value)
            ),
            f"a list of whole numbers {span}",
        ),
        "seeds": (
            lambda: (
                isinstance(value, Mapping) and all(is_list(words, str) for words in value.values())
            ),
            "a mapping from each topic to a list of words",
        ),
    }[kind]
    return None if test() else wanted
