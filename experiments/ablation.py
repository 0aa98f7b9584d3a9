"""What each signal and special case of the ranker is worth. See docs/ranker.md.

Each variant leaves one thing out. It is fitted on a random part of a corpus's training file, and
measured on another part of that file, so no test file is read.
"""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

import tftm
from experiments.accuracy import read_split
from experiments.tables import print_table
from experiments.vectors import encoder_for
from tftm.data.targets import read_truth
from tftm.metrics.label_metrics import ranking_metrics
from tftm.ranker.config import RankerConfig
from tftm.training.label_inputs import read_training_inputs
from tftm.training.shared_steps import FitOptions
from tftm.training.supervised import fit_supervised

FLAGS = flags.FLAGS
MAX_VALIDATION_TEXTS = 2000
NEVER = 10**9


class Task(NamedTuple):
    corpus: str
    n_labelled: int
    n_unlabelled: int = 0
    has_vocabulary: bool = False  # It is the corpus's vocabulary file, or else its list of labels.
    has_encoder: bool = False
    config: dict[str, Any] | None = None  # It scales a switch down to a sample of this size.

    def __str__(self) -> str:
        return f"{self.corpus} {self.n_labelled:,}" + " E" * self.has_encoder


TASKS = {
    "many": [Task("reuters", 1000), Task("nhs_feedback", 1500), Task("codiesp_es", 250)],
    "few": [Task("banking77", 100, 1000, True), Task("hotel_reviews", 100, 400, True)],
    "none": [Task("banking77", 0, 1500, True), Task("nhs_themes", 0, 1500, True)],
    "unlabelled": [
        Task("clinc150", 0, 5000, True),
        Task("banking77", 30, 5000, True),
        Task("goemotions", 300, 5000, True),
        Task("banking77", 0, 5000, True, True),
    ],
    "encoder": [Task("nhs_feedback", 300, 500, True, True), Task("banking77", 2000, 0, True, True)],
    "keywords": [Task("nhs_themes", 30, 1000, True), Task("nhs_themes", 200, 1000, True)],
    "finnish": [Task("makupalat_fi", 1000)],
    # This switches on the cases for corpora that hold out only some folds, and for a thesaurus.
    "large": [
        Task(
            "makupalat_fi",
            4000,
            0,
            True,
            config={
                "min_held_out_examples": 2000,
                "thesaurus_labels": 2000,
                "thesaurus_held_out_examples": 3000,
            },
        )
    ],
}
SUPERVISED = ("many", "few")
ALL_SIZES = ("many", "few", "none")


@dataclass(frozen=True)
class Variant:
    """`groups` names the tasks on which it can make a difference."""

    groups: Sequence[str]
    omit: Sequence[str] = ()
    config: dict[str, Any] = field(default_factory=dict)


def without_signal(name: str, groups: Sequence[str] = SUPERVISED) -> tuple[str, Variant]:
    return f"`{name}`", Variant(groups, omit=[name])


def changing(groups: Sequence[str], **config: Any) -> Variant:
    return Variant(groups, config=config)


VARIANTS = dict(
    [
        *(without_signal(name, ALL_SIZES) for name in ("keywords", "topic_cosine", "names")),
        *map(without_signal, ("precision", "topic_ratio", "cooccurrence", "label_frequency")),
        *map(without_signal, ("text_length", "guesses", "known_share")),
        without_signal("encoder", ["encoder"]),
    ]
) | {
    "Word pairs": changing(SUPERVISED, max_pairs=0),
    "Prefixes": changing([*ALL_SIZES, "finnish"], prefix_lengths=(NEVER,)),
    "Early words' weight": changing([*ALL_SIZES, "finnish"], favour_early_words=False),
    "Self-training": changing(["few", "none"], self_training_rounds=0, zero_shot_rounds=0),
    "Balanced pseudo-labels": changing(["few", "none", "unlabelled"], pseudo_label_balance=0.0),
    "Only confident texts": changing(["few", "none", "unlabelled"], confident_share=1.0),
    "The linear stacker's fit": changing(SUPERVISED, log_weight_std=0.0, frequency_weight_std=0.0),
    "The network": changing(SUPERVISED, network_penalty=1e9),
    "The keyword prior": changing(["none"], keyword_log_odds=0.0),
    "The keyword prior's absence with labels": changing(
        [*SUPERVISED, "keywords"], keyword_prior_with_labels=True
    ),
    "The threshold's fit": changing(SUPERVISED, threshold_penalty=1e9),
    "Abstention": changing(SUPERVISED, abstain_share=0.0, atypical_share=0.0),
    "The kernel's hinge steps": changing(["encoder"], ridge_hinge_steps=0),
    "Clusters of labels": changing(["large"], svm_max_joint_labels=NEVER),
    "Coarse SVM steps": changing(["large"], svm_coarse_steps=8),
    "Holding out only some folds": changing(["large"], min_groups=NEVER),
    "The network's settings for those": changing(["large"], partial_network_penalty=10.0),
    "A thesaurus's longer shortlist": changing(["large"], thesaurus_shortlist=0),
    "A thesaurus's longer training": changing(["large"], thesaurus_network_steps=1000),
}


def measure(task: Task, variant: Variant, seed: int) -> list[float]:
    """Return the R-precision and the micro-F1 of the labels that are given, in percent."""
    folder = Path(FLAGS.corpora, task.corpus)
    texts, labels = read_split(folder, "train")
    order = np.random.default_rng(seed).permutation(len(texts)).tolist()
    size = task.n_labelled + task.n_unlabelled
    training, validation = order[:size], order[size : size + MAX_VALIDATION_TEXTS]
    given = [labels[row] for row in order[: task.n_labelled]] + [None] * task.n_unlabelled
    vocabulary = None
    if task.has_vocabulary:
        all_labels = sorted({label for of_text in labels for label in of_text})
        vocabulary = next(folder.glob("vocabulary.*"), all_labels)

    encoder = encoder_for(task.corpus) if task.has_encoder else None
    settings = tftm.LabeledLDA(omit_signals=variant.omit, encoder=encoder, random_state=seed)
    inputs = read_training_inputs(settings, [texts[row] for row in training], given, vocabulary)
    config = RankerConfig(**(task.config or {}) | variant.config)
    model = fit_supervised(settings, *inputs, FitOptions(config=config)).model

    truth = read_truth([labels[row] for row in validation], len(validation), model.labels)
    rankings = model.rank_for(model.read([texts[row] for row in validation]), truth.matrix)
    metrics = ranking_metrics(truth.matrix, rankings, truth.labels, model.record.examples)
    return [100 * metrics["r_precision"], 100 * metrics["micro_f1"]]


def cached(key: str, compute: Callable[[], list[float]]) -> list[float]:
    """Keep each result in the --results folder, so that a long run can be resumed."""
    if not FLAGS.results:
        return compute()
    file = Path(FLAGS.results, "".join(filter(str.isalnum, key)) + ".json")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(compute()))
    return json.loads(file.read_text())


def results(task: Task, name: str, variant: Variant) -> np.ndarray:
    """Return [seeds, 2] results. A seed draws the same rows for every variant."""
    return np.array(
        [
            cached(f"{task} {name} {seed}", partial(measure, task, variant, seed))
            for seed in range(FLAGS.seeds)
        ]
    )


def change(differences: np.ndarray) -> str:
    """Format a mean difference, in bold if it is over 0.2 and over twice its standard error."""
    mean = differences.mean()
    error = differences.std(ddof=1) / len(differences) ** 0.5
    return f"**{mean:+.1f}**" if abs(mean) > max(2 * error, 0.2) else f"{mean:+.1f}"


def rows(groups: Sequence[str]) -> Iterator[list[str]]:
    tasks = [(group, task) for group in groups for task in TASKS[group]]
    whole = [results(task, "whole", Variant(groups)) for _, task in tasks]
    yield ["Nothing", *(" / ".join(f"{value:.1f}" for value in each.mean(0)) for each in whole)]
    for name, variant in VARIANTS.items():
        cells = [
            " / ".join(map(change, (results(task, name, variant) - before).T))
            if group in variant.groups
            else ""
            for (group, task), before in zip(tasks, whole, strict=True)
        ]
        if any(cells):
            yield [name, *cells]


def main(_: Sequence[str]) -> None:
    logging.getLogger("tftm").setLevel(logging.ERROR)
    header = ["Left out", *(str(task) for group in FLAGS.tasks for task in TASKS[group])]
    print_table("R-precision / micro-F1, %", header, rows(FLAGS.tasks))


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("tasks", list(ALL_SIZES), f"Some of {', '.join(TASKS)}.")
    flags.DEFINE_integer("seeds", 3, "How many draws of the rows.", lower_bound=2)
    flags.DEFINE_string(
        "results", None, "A folder that keeps results between runs of the same code."
    )
    flags.register_validator("tasks", set(TASKS).issuperset, "names an unknown group of tasks")
    app.run(main)
