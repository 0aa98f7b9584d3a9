"""Table 4 of the TF-ITF paper on NLTK's Reuters, with controls. See docs/paper.md.

Needs: python -m nltk.downloader reuters stopwords wordnet
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

from experiments import paper_conditions
from experiments.paper_setup import PRIORS, Story, draw, fit, read_reuters, side
from experiments.tables import print_table, spread

FLAGS = flags.FLAGS


_DEPENDENT = {
    "dependency_strength": PRIORS["eta"], "n_label_topics": 20, "label_topic_alpha": 0.01,
    "label_smoothing": 0.1,
}  # fmt: skip
CHAINS: dict[str, dict[str, Any]] = {
    "l-lda": {},
    "d-lda": _DEPENDENT | {"training_prior": "dependent"},
    "d-lda-literal": _DEPENDENT | {"training_prior": "literal"},
    "cfw-lda": {"token_weighting": "cf"},
    "no-sweeps": {"sweeps": 0},
}


class Method(NamedTuple):
    name: str
    chain: str
    term_weighting: str
    in_paper: float | None = None


METHODS = (
    Method("L-LDA", "l-lda", "none", 48.61),
    Method("D-LDA", "d-lda", "none", 47.49),
    Method("CFW-LDA", "cfw-lda", "none", 52.46),
    Method("L-LDA with TF-ITF", "l-lda", "tfitf", 53.76),
    Method("D-LDA with TF-ITF", "d-lda", "tfitf", 47.93),
    Method("L-LDA, the Eq. 6 weight alone", "l-lda", "tfitf-weight"),
    Method("L-LDA, √Φ′", "l-lda", "tfitf-sqrt"),
    Method("L-LDA, TF-ITF by entropy", "l-lda", "tfitf-entropy"),
    Method("D-LDA, Eq. 1 read literally", "d-lda-literal", "none"),
    Method("D-LDA with TF-ITF, Eq. 1 read literally", "d-lda-literal", "tfitf"),
    Method("No sweeps, Φ", "no-sweeps", "none"),
    Method("No sweeps, Φ′", "no-sweeps", "tfitf"),
)
RATIOS = (1, 10, 100, 1_000, 10_000, 1_000_000)  # η/γ; the paper's is 50,000


def compare(samples: Sequence[Sequence[Story]], sweeps: int, logdir: str | None) -> None:
    tests = [side(sample, False) for sample in samples]

    def fitted(chain: str, seed: int, **weighting: Any) -> Any:
        watched = logdir and seed == 0 and weighting["term_weighting"] == "none"
        folder = Path(logdir or "", chain) if watched else None
        settings = {"sweeps": sweeps, "random_state": seed, "logdir": folder} | CHAINS[chain]
        return fit(samples[seed], **settings | weighting)

    @cache
    def precisions(chain: str, term_weighting: str, eta: float = PRIORS["eta"]) -> np.ndarray:
        """Φ′ comes after sampling, so one seed draws the same chain under every weighting."""
        models = (
            fitted(chain, seed, term_weighting=term_weighting, eta=eta)
            for seed in range(len(samples))
        )
        return np.array([model.score(*test) for model, test in zip(models, tests, strict=True)])

    def cells(found: np.ndarray) -> list[str]:
        gains = found - precisions("l-lda", "none")
        return [spread(found), spread(gains, "+") if gains.any() else ""]

    measured = ["Precision", "Against L-LDA"]
    print_table(
        f"Precision in percent: mean ± standard deviation over {len(samples)} seed(s)",
        ["Method", "Paper", *measured],
        (
            [name, f"{in_paper or ''}", *cells(precisions(chain, weighting))]
            for name, chain, weighting, in_paper in METHODS
        ),
    )
    print_table(
        "L-LDA with TF-ITF, by η/γ",
        ["η/γ", *measured],
        ([f"{at:,}", *cells(precisions("l-lda", "tfitf", at * PRIORS["gamma"]))] for at in RATIOS),
    )
    curves = {chain: dict(fitted(chain, 0).perplexity_curve_) for chain in CHAINS}
    shown = sorted({0, 1, 5, 10, 50, 100, sweeps} & set(curves["l-lda"]))
    print_table(
        "Training perplexity by sweep, first seed",
        ["Chain", *map(str, shown)],
        (
            [chain, *(f"{curve[at]:.0f}" for at in shown)]
            for chain, curve in curves.items()
            if sweeps in curve
        ),
    )


def main(arguments: list[str]) -> None:
    stories = read_reuters()
    size = len(stories) if FLAGS.full else FLAGS.documents
    if FLAGS.conditions:
        rows = paper_conditions.condition_rows(stories, size, FLAGS.seeds, FLAGS.sweeps)
        print_table("Labeled LDA's precision in percent", paper_conditions.HEADER, rows)
    else:
        samples = [draw(stories, size, seed) for seed in range(FLAGS.seeds)]
        compare(samples, FLAGS.sweeps, FLAGS.logdir)


if __name__ == "__main__":
    flags.DEFINE_integer("documents", 3000, "Stories in a sample.", 100)
    flags.DEFINE_integer("seeds", 5, "Samples, each with its own chains.", 1)
    flags.DEFINE_integer("sweeps", 200, "Gibbs sweeps; the last is the sample.", 1)
    flags.DEFINE_string("logdir", None, "A folder for the first seed's perplexity curves.")
    flags.DEFINE_bool("full", False, "Use the whole ApteMod split in place of samples.")
    flags.DEFINE_bool("conditions", False, "Look for conditions under which Eq. 7 beats Φ.")
    app.run(main)
