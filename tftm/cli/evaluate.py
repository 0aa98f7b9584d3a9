"""Measure a model: its labels against true ones, or the quality of its topics."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import tftm
from tftm.cli import flags
from tftm.cli.inputs import load_with_corpus
from tftm.cli.print_metrics import (
    describe_duplicates,
    print_by_frequency,
    print_by_label,
    print_overall,
    warn_of_sample,
)
from tftm.cli.printing import json_text, print_table
from tftm.data.label_space import Label
from tftm.errors import UserError, logger
from tftm.io.model_file import read_summary
from tftm.io.table import quote_names
from tftm.settings.arguments import DEFAULT_SEEDS

_ROWS_SHOWN = 100
_HEADING_BY_BASIS = {
    "new texts": "Measured on {texts:,} texts",
    "stored out-of-fold": "Out of fold, from training: {texts:,} of its {trained_on:,} texts",
    "cross-validation": "Cross-validated on {texts:,} texts in {folds} folds",
}


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="+")
    parser.add_argument(
        "--folds", type=flags.at_least(2), metavar="N",
        help="Cross-validate the model's settings on DATA, in N folds.",
    )  # fmt: skip
    flags.add_switch(
        parser, "topic_quality", "Add perplexity, coherence and diversity for a supervised model."
    )
    parser.add_argument(
        "--seeds", type=flags.at_least(1), default=DEFAULT_SEEDS, metavar="N",
        help="For topics without labels, the fits over which stability is measured; 1 for none. "
        "Default: %(default)s.",
    )  # fmt: skip
    flags.add_format(parser, "table", "json")


def run(arguments: Namespace) -> None:
    if arguments.folds and (
        arguments.topic_quality or not read_summary(arguments.model).labels.supervised
    ):
        raise UserError(
            "--folds measures labels, so it needs a supervised model and no --topic_quality"
        )
    model, corpus = load_with_corpus(arguments, need_labels=not arguments.topic_quality)
    labels = corpus.labels if corpus.labels.count(None) < len(corpus) else None
    names: dict[Label, str] = dict(corpus.label_names.items())
    names |= {str(label): name for label, name in model.fitted_.labels.given_names.items()}
    if arguments.folds:
        metrics = tftm.cross_validate(model, corpus.texts, labels, arguments.folds, corpus.groups)
    else:
        metrics = tftm.evaluate(
            model, corpus.texts, labels, groups=corpus.groups,
            topic_quality=arguments.topic_quality, seeds=arguments.seeds,
        )  # fmt: skip
    if "by_label" in metrics:
        if n_unlabelled := corpus.labels.count(None):
            logger.warning("Left out %d texts that are not labelled yet", n_unlabelled)
        if unseen := metrics["unseen_labels"]:
            logger.warning(
                "True labels that the model never saw count as %d misses: %s",
                sum(unseen.values()),
                quote_names((names.get(label, label) for label in unseen), limit=8),
            )  # fmt: skip
        warn_of_sample(arguments.data)
        if names:
            for row in metrics["by_label"]:
                row["name"] = names.get(row["label"], row["label"])

    if arguments.format == "json":
        print(json_text(metrics, indent=2))
        return
    if "by_label" in metrics:
        print(_HEADING_BY_BASIS[metrics["basis"]].format(**metrics) + describe_duplicates(metrics))
        print_overall(metrics)
        print()
        print_by_frequency(metrics)
        print()
        print_by_label(metrics, names, _ROWS_SHOWN)
    if "by_topic" in metrics:
        if "by_label" in metrics:
            print()
        _print_topic_quality(metrics)


def _print_topic_quality(metrics: Mapping[str, Any]) -> None:
    by_refit = ", by a refit on the others" if metrics["topic_basis"] == "refit" else ""
    print(f"Topics, measured on {metrics['topic_texts']:,} texts{by_refit}")
    titles = {
        "perplexity": "Held-out perplexity",
        "npmi": "NPMI coherence",
        "umass": "UMass coherence",
        "c_v": "C_v coherence",
        "diversity": "Diversity",
        "stability": f"Stability over {metrics.get('seeds')} seeds",
    }
    print_table([(title, metrics[key]) for key, title in titles.items() if key in metrics])
    print()
    rows = [tuple(row.values()) for row in metrics["by_topic"]]
    header = ("topic", "NPMI", "UMass", "C_v", "stability")[: len(rows[0])]
    print_table([header, *rows[:_ROWS_SHOWN]])
    if len(rows) > _ROWS_SHOWN:
        print(f"... and {len(rows) - _ROWS_SHOWN:,} more topics; --format=json lists all")
