"""Learn a model from texts, with their labels or without."""

import glob
import logging
import os
import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import tftm
from tftm import cluster
from tftm.checkpoints import remove_checkpoints
from tftm.cli import flags
from tftm.cli.figures import print_by_label, print_overall, warn_of_sample
from tftm.cli.inputs import label_names
from tftm.cli.terms import print_terms, stored_terms
from tftm.corpus import read_corpus
from tftm.corpus.formats import locate
from tftm.corpus.table import listed
from tftm.errors import UserError
from tftm.files import check_writable
from tftm.settings import CFSSettings, DependencySettings, LabeledSettings, LDASettings
from tftm.storage import read_model
from tftm.text.languages import language_name

logger = logging.getLogger("tftm")

# The estimator, its settings, and those of them that the method fixes.
_METHODS: dict[str, tuple[str, Any, dict[str, Any]]] = {
    "llda": ("LabeledLDA", LabeledSettings, {}),
    "dependency": ("DependencyLDA", DependencySettings, {}),
    "prior": ("DependencyLDA", DependencySettings, {"n_label_topics": 1}),
    "lda": ("LDA", LDASettings, {}),
    "cfs": ("CFSLDA", CFSSettings, {}),
}
_ROWS_SHOWN = 20


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s DATA MODEL [flags]"
    flags.add_data(parser)
    parser.add_argument("model", metavar="MODEL", help="The model file to write.")
    parser.add_argument(
        "--method", choices=_METHODS, default="llda",
        help="Labeled LDA (the default), Dependency-LDA or Prior-LDA; without labels, LDA or "
        "CFS-LDA.",
    )  # fmt: skip
    parser.add_argument(
        "--held_out", metavar="DATA", help="Texts for TensorBoard's held-out perplexity curve."
    )
    groups: dict[str, Any] = {}
    for name, methods in _methods_by_setting().items():
        title = f"settings of {', '.join(methods)}"
        groups[title] = groups.get(title) or parser.add_argument_group(title)
        flags.add_setting(groups[title], _METHODS[methods[0]][1].__dataclass_fields__[name])


def run(arguments: Namespace) -> None:
    estimator, kind, _ = _METHODS[arguments.method]
    supervised, settings = issubclass(kind, LabeledSettings), _settings(arguments)
    options = flags.read_options(arguments)
    _check_destination(arguments)
    _check_workers(arguments, kind(**settings))
    held_out = None
    if arguments.held_out:
        held_out = read_corpus(arguments.held_out, options, need_labels=False).texts
    team = cluster.join()
    corpus = read_corpus(
        arguments.data, options, need_labels=supervised, shard=(team.index, team.size)
    )
    if team.index == 0:
        for line in corpus.summary().split("\n"):
            logger.info("%s", line)
        if team.size > 1:
            logger.info("That is the share of one worker in %d", team.size)

    if _has_checkpoints(settings):
        logger.info("Found checkpoints; resuming from them if data and settings are the same")
    try:
        model = getattr(tftm, estimator)(**settings)
        grouping = {"groups": corpus.groups} if supervised else {}
        # Handing the texts over lets their memory go once they are tokenised.
        texts, corpus.texts = iter(corpus.texts), []
        model.fit(texts, corpus.labels, held_out=held_out, team=team, **grouping)
    except KeyboardInterrupt:
        if _has_checkpoints(settings):
            raise KeyboardInterrupt("the same command will resume") from None
        raise
    if team.index == 0:
        if supervised:
            model.rename(corpus.label_names)
        model.save(arguments.model)
        _remove_leftovers(Path(arguments.model).resolve())
        (_describe_labels if supervised else _describe_topics)(model, arguments)
        logger.info(
            "Saved %s: %s topics over %s terms, after %d sweeps",
            arguments.model, f"{len(model.topic_names_):,}", f"{len(model.terms_):,}",
            model.n_sweeps_,
        )  # fmt: skip


def _methods_by_setting() -> dict[str, list[str]]:
    methods: dict[str, list[str]] = {}
    for method, (_, kind, fixed) in _METHODS.items():
        for setting in fields(kind):
            if setting.name not in fixed:
                methods.setdefault(setting.name, []).append(method)
    return methods


def _settings(arguments: Namespace) -> dict[str, Any]:
    _, kind, fixed = _METHODS[arguments.method]
    settings = {
        "progress": sys.stderr.isatty(),
        "checkpoint_dir": _usual_checkpoints(Path(arguments.model).resolve()),
        **fixed,
    }
    for name, methods in _methods_by_setting().items():
        if name not in arguments:
            continue
        if arguments.method not in methods:
            raise UserError(
                f"--{name} does not apply to --method={arguments.method}, "
                f"only to {', '.join(methods)}"
            )
        settings[name] = getattr(arguments, name)
    try:
        kind(**settings).check()
    except UserError as error:
        name, _, rest = str(error).partition(" ")
        raise UserError(
            f"--{flags.flag_name(name)} {rest}" if name in settings else error
        ) from None
    if settings.get("language", "auto").lower() not in ("auto", "none"):
        language_name(settings["language"])
    if arguments.held_out and not settings.get("logdir"):
        raise UserError(
            "--held_out gives a curve in TensorBoard, so it needs --logdir; "
            "for accuracy on other texts, use tftm evaluate"
        )
    return settings


def _check_destination(arguments: Namespace) -> None:
    path, inputs = arguments.model, (arguments.data, arguments.held_out, arguments.vocabulary)
    check_writable(path, [locate(each) for each in inputs if each])
    if os.path.exists(path) and os.path.getsize(path):
        try:
            read_model(path)
        except UserError as error:
            raise UserError(
                f"{path} exists and is not a model that this tftm reads; "
                "name another file to write, or delete it first"
            ) from error


def _check_workers(arguments: Namespace, settings: Any) -> None:
    if cluster.workers() == 1:
        return
    obstacles = {
        f"--method={arguments.method}; use llda or lda": arguments.method not in ("llda", "lda"),
        "the ranker; add --scorer=cosine or posterior": vars(settings).get("scorer") == "ranker",
        "--token_weighting=cf": vars(settings).get("token_weighting") == "cf",
        "standard input; give each the same file": "-" in (arguments.data, arguments.held_out),
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise UserError(f"several workers (TF_CONFIG) cannot train with {obstacle}")


def _usual_checkpoints(model: Path) -> Path:
    return model.parent / f"{model.name[:100]}.checkpoints"


def _has_checkpoints(settings: dict[str, Any]) -> bool:
    folder = settings["checkpoint_dir"]
    return bool(folder) and any(Path(folder).glob("*.checkpoint"))


def _remove_leftovers(model: Path) -> None:
    """Of earlier runs toward this model that were killed, whatever their settings."""
    remove_checkpoints(_usual_checkpoints(model), "*")
    for scratch in model.parent.glob(f".{glob.escape(model.name[:100])}.{'[0-9a-f]' * 8}.part"):
        scratch.unlink(missing_ok=True)


def _describe_labels(model: Any, arguments: Namespace) -> None:
    from tftm.evaluation.labels import RARE_BELOW

    if model.figures_:
        print(f"Out of fold: each text scored without its fold, of {model.figures_['folds']}")
        print_overall(model.figures_, "r_precision", "precision_at_1", "micro_f1", "macro_f1")
        print()
        print_by_label(model.figures_, label_names(model), _ROWS_SHOWN)
        sys.stdout.flush()
        warn_of_sample(arguments.data)
    size, each = len(model.classes_), model.topics_per_label
    tokens = model.topic_term_counts_.sum(1)[: size * each].reshape(size, each).sum(1)
    cases = {
        f"Labels with too few examples to rely on (under {RARE_BELOW})": (
            model.label_counts_ < RARE_BELOW
        ),
        "Labels that no usable word stands for, as their texts may be empty": tokens == 0,
    }
    for case, marks in cases.items():
        if marks.any():
            names = (name for name, mark in zip(model.label_names_, marks, strict=True) if mark)
            logger.warning(f"{case}: %s", listed(names, most=8))


def _describe_topics(model: Any, arguments: Namespace) -> None:
    topics = stored_terms(read_model(arguments.model, "summary")[0], 10)
    print_terms(topics[:_ROWS_SHOWN], numbered=True)
    if len(topics) > _ROWS_SHOWN:
        print(f"... and {len(topics) - _ROWS_SHOWN:,} more topics; tftm terms lists all")
