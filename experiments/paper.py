"""Table 4 of the TF-ITF paper on NLTK's Reuters, with controls. See docs/paper.md.

Needs: python -m nltk.downloader reuters stopwords wordnet
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

from experiments import paper_conditions
from experiments.paper_setup import PRIORS, Story, draw, fit, read_reuters, side
from experiments.tables import print_table, spread

FLAGS = flags.FLAGS


class Method(NamedTuple):
    name: str
    settings: dict[str, Any]
    in_paper: float | None = None
    curve: str | None = None  # its TensorBoard run; the others repeat one of these chains


_TFITF = {"term_weighting": "tfitf"}
_DEPENDENT = {
    "training_prior": "dependent", "dependency_strength": PRIORS["eta"], "n_label_topics": 20,
    "label_topic_alpha": 0.01, "label_smoothing": 0.1,
}  # fmt: skip
_LITERAL = _DEPENDENT | {"training_prior": "literal"}
METHODS = (
    Method("L-LDA", {}, 48.61, "l-lda"),
    Method("D-LDA", _DEPENDENT, 47.49, "d-lda"),
    Method("CFW-LDA", {"token_weighting": "cf"}, 52.46, "cfw-lda"),
    Method("L-LDA with TF-ITF", _TFITF, 53.76),
    Method("D-LDA with TF-ITF", _DEPENDENT | _TFITF, 47.93),
    Method("L-LDA, the Eq. 6 weight alone", {"term_weighting": "tfitf-weight"}),
    Method("L-LDA, √Φ′", {"term_weighting": "tfitf-sqrt"}),
    Method("D-LDA, Eq. 1 read literally", _LITERAL, curve="d-lda-literal"),
    Method("D-LDA with TF-ITF, Eq. 1 read literally", _LITERAL | _TFITF),
    Method("No sweeps, Φ", {"sweeps": 0}),
    Method("No sweeps, Φ′", {"sweeps": 0} | _TFITF),
)
RATIOS = (1, 10, 100, 1_000, 10_000, 1_000_000)  # η/γ; the paper's is 50,000


class Result(NamedTuple):
    precisions: np.ndarray  # [seeds]
    perplexity_curve: dict[int, float]  # the first seed's, by sweep


def measure(
    samples: Sequence[Sequence[Story]], settings: dict[str, Any], logdir: Path | None = None
) -> Result:
    precisions, curves = [], []
    for seed, sample in enumerate(samples):
        model = fit(sample, random_state=seed, logdir=None if seed else logdir, **settings)
        precisions.append(model.score(*side(sample, False)))
        curves.append(dict(model.perplexity_curve_))
    return Result(np.array(precisions), curves[0])


def compare(samples: Sequence[Sequence[Story]], sweeps: int, logdir: str | None) -> None:
    results: dict[str, Result] = {}

    def against_plain(result: Result) -> list[str]:
        gains = result.precisions - results[METHODS[0].name].precisions
        return [spread(result.precisions), spread(gains, "+") if gains.any() else ""]

    def method_rows() -> Iterator[list[str]]:
        for name, settings, in_paper, curve in METHODS:
            folder = Path(logdir, curve) if logdir and curve else None
            results[name] = measure(samples, {"sweeps": sweeps} | settings, folder)
            yield [name, f"{in_paper or ''}", *against_plain(results[name])]

    def ratio_rows() -> Iterator[list[str]]:
        for ratio in RATIOS:
            settings = _TFITF | {"sweeps": sweeps, "eta": ratio * PRIORS["gamma"]}
            yield [f"{ratio:,}", *against_plain(measure(samples, settings))]

    measured = ["Precision", "Against L-LDA"]
    title = f"Precision in percent: mean ± standard deviation over {len(samples)} seed(s)"
    print_table(title, ["Method", "Paper", *measured], method_rows())
    print_table("L-LDA with TF-ITF, by η/γ", ["η/γ", *measured], ratio_rows())
    curves = {each.name: results[each.name].perplexity_curve for each in METHODS if each.curve}
    shown = sorted({0, 1, 5, 10, 50, 100, sweeps} & set(curves[METHODS[0].name]))
    rows = ([name, *(f"{curve[at]:.0f}" for at in shown)] for name, curve in curves.items())
    print_table("Training perplexity by sweep, first seed", ["Method", *map(str, shown)], rows)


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
