"""The posterior scorers on split 1 of Rubin et al.'s Yahoo Health pages, beside their results."""

from pathlib import Path

from absl import app, flags

import tftm
from experiments.tables import print_table, spread

FLAGS = flags.FLAGS
THEIRS = {"alpha_total": 50, "beta": 0.01, "n_chains": 5}
RUBIN = THEIRS | {"training_prior": "flat"}
# The estimator, the authors' settings and their stored result, and what picks the model by default.
MODELS: dict[str, tuple[str, dict, str, dict]] = {
    "Flat": ("LabeledLDA", THEIRS | {"label_prior": 100}, "61.8", {}),
    "Prior-LDA": (
        "DependencyLDA",
        RUBIN | {"dependency_strength": 70, "label_prior": 30, "label_smoothing": 10},
        "64.2",
        {"n_label_topics": 1},
    ),
    "Dependency-LDA": (
        "DependencyLDA",
        RUBIN
        | {
            "n_label_topics": 20,
            "dependency_strength": 100,
            "label_prior": 1,
            "label_smoothing": 1,
        },
        "69.6",
        {},
    ),
}


def main(_: list[str]) -> None:
    train, test = (
        tftm.read_corpus(Path(FLAGS.corpus, f"{part}.jsonl.gz")) for part in ("train", "test")
    )

    def precision(estimator: str, settings: dict) -> str:
        models = (
            getattr(tftm, estimator)(scorer="posterior", random_state=seed, **settings)
            for seed in range(FLAGS.seeds)
        )
        return spread(
            [
                model.fit(train.texts, train.labels).score(test.texts, test.labels)
                for model in models
            ]
        )

    rows = (
        [name, result, precision(estimator, theirs | fixed), precision(estimator, fixed)]
        for name, (estimator, theirs, result, fixed) in MODELS.items()
    )
    print_table("R-precision", ("Model", "Authors", "tftm, their settings", "tftm, defaults"), rows)


if __name__ == "__main__":
    flags.DEFINE_string(
        "corpus", None, "The folder with train.jsonl.gz and test.jsonl.gz.", required=True
    )
    flags.DEFINE_integer("seeds", 3, "How many seeds.", lower_bound=1)
    app.run(main)
