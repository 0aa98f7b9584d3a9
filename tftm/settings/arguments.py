"""Every estimator argument, declared once, with its range. Each is also a command-line flag.

Needs only the standard library, so that `--help` and a bad value are answered at once.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import UnionType
from typing import Any, Protocol, get_args

from tftm.errors import SettingError, UserError
from tftm.settings.schedule import Schedule
from tftm.settings.scorer_abilities import SCORER_ABILITIES, ScorerAbilities

# `terms`, the report and TensorBoard hide terms found in fewer texts: they may be private.
PUBLIC_TERM_DOCUMENTS = 3
DEFAULT_SEEDS = 3  # over which `evaluate` measures the stability of topics
TERM_WEIGHTINGS = ("none", "tfitf", "tfitf-sqrt", "tfitf-weight", "tfitf-entropy", "distinctive")
VOCABULARY_LANGUAGE_HELP = (
    "The language in which a vocabulary's labels are shown, by English name or code. By default "
    "the texts' if it has that, or else its commonest."
)
# These say how a fit is run, watched and resumed, not what it learns. A model file leaves them out.
_RUN_SETTINGS = ("logdir", "progress", "checkpoint_dir", "checkpoint_seconds", "n_jobs")


class SupportsEncode(Protocol):
    """Any sentence encoder: `encode` returns one vector for each text."""

    def encode(self, texts: list[str], /) -> object: ...


_KINDS = {
    SupportsEncode: "encoder",
    os.PathLike[str]: "path",
    Sequence[str]: "words",
    Sequence[int]: "ints",
    Mapping[str | int, Sequence[str]]: "seeds",
}
_PRIOR_RANGE = {"low": 1e-9, "high": 1e6}


class RandomState(Protocol):
    def randint(self, high: int, /) -> int: ...


def _setting(default: object, description: str, **limits: object) -> Any:
    """Declare a setting. Limits are `low` and `high`, or `choices`; `auto` also allows "auto"."""
    return field(default=default, metadata={"help": description, **limits})


def kind_of_setting(setting: Field) -> str:
    """Return the name that checks and flags use for its first declared type, such as "int"."""
    declared: Any = setting.type
    if isinstance(declared, UnionType):
        declared = get_args(declared)[0]
    return _KINDS.get(declared) or declared.__name__


@dataclass(kw_only=True, eq=False, repr=False)
class TextSettings:
    """How texts are turned into terms."""

    language: str = _setting(
        "auto", "The texts' language, by English name or code; auto to tell it; or none."
    )
    word_forms: str = _setting(
        "auto", "What joins a word's forms into one term. auto stems strings, not tokens.",
        choices=("auto", "stem", "lemma", "lemma-stem", "wordnet", "none"),
    )  # fmt: skip
    stop_words: str = _setting(
        "auto", "The stop list. auto is the built-in one for strings, and none for tokens.",
        choices=("auto", "builtin", "nltk", "none"),
    )  # fmt: skip
    extra_stop_words: Sequence[str] | None = _setting(None, "More stop words.")
    min_documents: int = _setting(1, "Drop terms found in fewer texts.", low=1)
    max_share: float = _setting(
        1.0, "Terms in a larger share of texts become stop words.", low=1e-9, high=1
    )
    max_terms: int | None = _setting(None, "Keep only the most widespread terms.", low=1)
    match_prefixes: bool = _setting(
        True, "Read a new word as a known one of which it may be a form."
    )
    nouns_only: bool = _setting(False, "Keep only nouns, by NLTK's English tagger.")


@dataclass(kw_only=True, eq=False, repr=False)
class ModelSettings(TextSettings):
    """The settings that all topic models share."""

    alpha: float | None = _setting(None, "A document's prior for one topic.", **_PRIOR_RANGE)
    alpha_total: float | None = _setting(
        None, "In place of alpha: a prior shared among a document's topics.", **_PRIOR_RANGE
    )
    beta: float | None = _setting(None, "A topic's prior for one term.", **_PRIOR_RANGE)
    sweeps: int | None = _setting(
        None, "Sweeps in all. By default, until perplexity is stable.", low=0
    )
    burn_in: int | None = _setting(None, "Sweeps before any sample is kept.", low=0)
    n_samples: int | None = _setting(None, "Samples kept; usually 10.", low=1)
    sample_interval: int | None = _setting(None, "Sweeps between samples; usually 5.", low=1)
    n_chains: int = _setting(1, "Independent chains.", low=1)
    term_weighting: str = _setting(
        "tfitf-entropy",
        "Φ′: plain Φ; Eq. 7; its square root; the Eq. 6 weight alone; that weight with a damped "
        "term frequency and a term's topics counted by entropy; or one made for reading topics.",
        choices=TERM_WEIGHTINGS,
    )  # fmt: skip
    eta: float = _setting(50.0, "The scale of TF-ITF and CF weights.", low=0, high=1e6)
    gamma: float = _setting(0.001, "The smoothing of TF-ITF and CF weights.", **_PRIOR_RANGE)
    encoder: SupportsEncode | os.PathLike[str] | str | None = _setting(
        None, "A pretrained sentence encoder, which helps most where examples are few or texts "
        "short: english, multilingual, a sentence-transformers name or a folder. It is downloaded "
        "on first use.",
    )  # fmt: skip
    random_state: int | RandomState | None = _setting(
        0, "The seed. One seed gives one model.", low=0, high=2**64
    )
    logdir: os.PathLike[str] | str | None = _setting(None, "A folder for TensorBoard's curves.")
    progress: bool = _setting(False, "Show a progress bar.")
    checkpoint_dir: os.PathLike[str] | str | None = _setting(
        None, "A folder in which a long fit saves its progress."
    )
    checkpoint_seconds: float = _setting(10.0, "The least time between checkpoints.", low=0)
    n_jobs: int | None = _setting(
        None, "The most cores to use; -2 is all but one. By default all. It never changes a model.",
        low=-4096, high=4096,
    )  # fmt: skip

    def checked_n_jobs(self) -> int | None:
        """Check `n_jobs` alone and return it, for scoring, which checks no other setting."""
        requirement = _unmet_requirement(self.n_jobs, self.__dataclass_fields__["n_jobs"])
        if self.n_jobs is not None and (requirement or self.n_jobs == 0):
            raise SettingError(
                "n_jobs", f"must be a number of cores, or -1 for all, not {self.n_jobs!r}"
            )
        return self.n_jobs

    def schedule(self) -> Schedule:
        return Schedule.plan(self.sweeps, self.burn_in, self.n_samples, self.sample_interval)

    def to_json_dict(self) -> dict[str, Any]:
        """Return the settings that affect what is learned, as values that JSON accepts."""
        names = (
            setting.name
            for setting in fields(self)
            if setting.name not in (*_RUN_SETTINGS, "encoder")
        )
        is_named = isinstance(self.encoder, str | os.PathLike)
        encoder = str(self.encoder) if is_named else None
        return {name: _json_value(getattr(self, name)) for name in names} | {"encoder": encoder}

    def single_worker_reason(self) -> str | None:
        """Name the feature, if any, that keeps several workers from sharing the fit."""
        return None

    def check(self, n_workers: int = 1) -> None:
        """Raise `UserError` for a value out of range, or for values that do not fit together."""
        self.checked_n_jobs()
        for setting in fields(self):
            value = getattr(self, setting.name)
            unset = value is None and setting.default is None
            generator = setting.name == "random_state" and (
                value is None or hasattr(value, "randint")
            )
            if not unset and not generator and (requirement := _unmet_requirement(value, setting)):
                raise SettingError(setting.name, f"must be {requirement}, not {value!r}")
        if self.alpha is not None and self.alpha_total is not None:
            raise UserError("give alpha or alpha_total, not both")
        if n_workers > 1 and (obstacle := self.single_worker_reason()):
            raise UserError(f"several workers cannot train with {obstacle}")
        self.schedule()


@dataclass(kw_only=True, eq=False, repr=False)
class LabeledSettings(ModelSettings):
    scorer: str = _setting(
        "ranker", "What ranks the labels of a new text.",
        choices=("ranker", "cosine", "posterior"),
    )  # fmt: skip
    omit_signals: Sequence[str] | None = _setting(
        None, "Signals that the ranker does without, such as topic_cosine."
    )
    beta: float = _setting(0.1, "A topic's prior for one term.", **_PRIOR_RANGE)
    token_weighting: str = _setting(
        "none", "cf weighs a token by how few labels use its term.", choices=("none", "cf")
    )
    topics_per_label: int = _setting(1, "Topics for each label.", low=1, high=1000)
    background_topics: int = _setting(
        0, "Topics open to every text and never suggested.", low=0, high=1000
    )
    label_prior: float | None = _setting(
        None, "A new text's prior, shared among all labels (A).", **_PRIOR_RANGE
    )
    vocabulary_language: str | None = _setting(None, VOCABULARY_LANGUAGE_HELP)

    @property
    def abilities(self) -> ScorerAbilities:
        return SCORER_ABILITIES[self.scorer]

    def check(self, n_workers: int = 1) -> None:
        super().check(n_workers)
        if self.encoder is not None and not self.abilities.uses_encoder:
            raise SettingError("encoder", f"needs the scorer ranker, not {self.scorer}")

    def single_worker_reason(self) -> str | None:
        return "CF token weights" if self.token_weighting == "cf" else None


@dataclass(kw_only=True, eq=False, repr=False)
class DependencySettings(LabeledSettings):
    n_label_topics: int | None = _setting(
        None, "Topics over labels (T); 1 is Prior-LDA. By default it grows with the labels.",
        low=1, high=4096,
    )  # fmt: skip
    dependency_strength: float | None = _setting(
        None, "How much the label topics add to a text's prior (η).", low=0, high=1e6
    )
    label_topic_prior: float = _setting(
        1.0, "A new text's prior, shared among the label topics (G).", **_PRIOR_RANGE
    )
    label_topic_alpha: float = _setting(
        0.01, "A training text's prior for one label topic.", **_PRIOR_RANGE
    )
    label_smoothing: float | None = _setting(
        None, "A label topic's prior for one label.", **_PRIOR_RANGE
    )
    training_prior: str = _setting(
        "dependent",
        "How η is shared among a training text's labels: by the label topics, equally "
        "(Eq. 1 read literally), or not at all (Rubin et al.).",
        choices=("dependent", "literal", "flat"),
    )  # fmt: skip

    def single_worker_reason(self) -> str | None:
        return "Dependency-LDA or Prior-LDA; use Labeled LDA"


@dataclass(kw_only=True, eq=False, repr=False)
class LDASettings(ModelSettings):
    n_topics: int | str | None = _setting(
        None, "How many topics, or auto. By default 10, or more if many are seeded; CFS-LDA "
        "searches.", low=1, high=4096, auto=True,
    )  # fmt: skip
    learn_priors: bool = _setting(False, "Learn α for each topic, and β, during burn-in.")
    seed_words: Mapping[str | int, Sequence[str]] | None = _setting(
        None, "Words or phrases that a topic is to be about, under its name or number."
    )
    topic_names: Sequence[str] | None = _setting(None, "Names for the first topics.")
    term_weighting: str = _setting(
        "distinctive", "What orders a topic's terms.", choices=TERM_WEIGHTINGS
    )

    def has_custom_priors(self) -> bool:
        given = (self.alpha, self.alpha_total, self.beta)
        return self.learn_priors or any(prior is not None for prior in given)

    def single_worker_reason(self) -> str | None:
        if self.n_topics == "auto":
            return "n_topics auto; give a number"
        return None if self.encoder is None else "an encoder"


@dataclass(kw_only=True, eq=False, repr=False)
class CFSSettings(LDASettings):
    nouns_only: bool = _setting(True, "Keep only nouns, by NLTK's English tagger.")
    beta: float = _setting(0.01, "A topic's prior for one term.", **_PRIOR_RANGE)
    term_weighting: str = _setting("none", "What orders a topic's terms.", choices=TERM_WEIGHTINGS)
    topic_counts: Sequence[int] | None = _setting(
        None, "The numbers of topics to try. By default, from 2 until more stop helping.",
        low=1, high=4096,
    )  # fmt: skip
    criterion: str = _setting(
        "perplexity",
        "What picks the number of topics: held-out perplexity, or the harmonic-mean likelihood.",
        choices=("perplexity", "harmonic-mean"),
    )  # fmt: skip

    def single_worker_reason(self) -> str | None:
        return "CFS-LDA; use LDA"

    def check(self, n_workers: int = 1) -> None:
        super().check(n_workers)
        if self.n_topics is not None and self.topic_counts is not None:
            raise UserError("give n_topics or topic_counts, not both")


def _json_value(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_json_value, value))
    return value.item() if hasattr(value, "item") else value


def _unmet_requirement(value: Any, setting: Field) -> str | None:
    """Return None for a valid value, or else what it must be, such as "a path"."""
    rule = setting.metadata
    low, high = rule.get("low", 0), rule.get("high", 10**9)
    span = f"from {low:g} to {high:g}"

    def is_list(items: Any, of: type) -> bool:
        listed = hasattr(items, "__len__") and not isinstance(items, str | Mapping)
        return listed and all(isinstance(item, of) for item in items)

    def in_range(number: Any, of: type = Integral) -> bool:
        return isinstance(number, of) and not isinstance(number, bool) and low <= number <= high

    match kind_of_setting(setting):
        case "str" if "choices" in rule and str(value) not in rule["choices"]:
            return f"one of {', '.join(rule['choices'])}"
        case "str" if not isinstance(value, str):
            return "a string"
        case "int" if rule.get("auto") and isinstance(value, str) and value == "auto":
            return None
        case "int" if not in_range(value):
            return f"a whole number {span}" + ", or auto" * ("auto" in rule)
        case "float" if not in_range(value, Real):
            return f"a number {span}"
        case "bool" if value not in (True, False):
            return "True or False"
        case "path" if not isinstance(value, str | os.PathLike):
            return "a path"
        case "words" if not is_list(value, str):
            return "a list of strings"
        case "ints" if not (is_list(value, Integral) and len(value) and all(map(in_range, value))):
            return f"a list of whole numbers {span}"
        case "seeds" if not isinstance(value, Mapping) or not all(
            is_list(words, str) for words in value.values()
        ):
            return "a mapping from each topic to a list of words"
    return None
