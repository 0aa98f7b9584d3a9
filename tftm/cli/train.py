"""Learn a model from texts, with their labels or without."""

import sys
from argparse import Namespace
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import tftm
from tftm import cluster
from tftm.cli import flags
from tftm.cli.figures import describe_folds, print_by_label, print_overall, warn_of_sample
from tftm.cli.inputs import input_paths, log_lines
from tftm.cli.terms import list_terms, print_terms
from tftm.corpus import ReadOptions, Vocabulary, read_corpus
from tftm.errors import UserError, logger
from tftm.io.model_file import is_model, read_summary
from tftm.io.table import listed
from tftm.runtime.checkpoints import has_checkpoints, remove_checkpoints
from tftm.runtime.files import check_output
from tftm.settings.arguments import LabeledSettings
from tftm.settings.kinds import METHODS
from tftm.text.languages import language_name

if TYPE_CHECKING:
    from tftm.inference.fitted_model import FittedModel


_ROWS_SHOWN = 20
_FEW_EXAMPLES, _FEW_TEXTS = 30, 1000  # of one label, and of all
_READING_FLAGS = {option.name for option in fields(ReadOptions)}


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s DATA... MODEL [flags]"
    flags.add_data(parser, nargs="+")
    parser.add_argument("model", metavar="MODEL", help="The model file to write.")
    parser.add_argument(
        "--method", choices=METHODS, default="llda",
        help="Labeled LDA (the default), Dependency-LDA or Prior-LDA; without labels, LDA or "
        "CFS-LDA.",
    )  # fmt: skip
    parser.add_argument(
        "--held_out", metavar="DATA", help="Texts for TensorBoard's held-out perplexity curve."
    )
    flags.add_overwrite(parser)
    groups: dict[str, Any] = {}
    for name, methods in _methods_by_setting().items():
        if name in _READING_FLAGS:
            continue
        title = f"settings of {', '.join(methods)}"
        groups[title] = groups.get(title) or parser.add_argument_group(title)
        flags.add_setting(groups[title], METHODS[methods[0]].settings.__dataclass_fields__[name])


def run(arguments: Namespace) -> None:
    estimator, _, kind, _ = METHODS[arguments.method]
    supervised, settings = issubclass(kind, LabeledSettings), _settings(arguments)
    options = flags.read_options(arguments)
    inputs = input_paths(*arguments.data, arguments.held_out, arguments.vocabulary)
    check_output(arguments.model, inputs, arguments.overwrite, is_model)
    names = read_summary(arguments.model).labels.given_names if is_model(arguments.model) else {}
    if cluster.workers() > 1 and "-" in inputs:
        raise UserError("several workers cannot read standard input; give each the same file")
    held_out = None
    if arguments.held_out:
        held_out = read_corpus(
            arguments.held_out, replace(options, vocabulary=None), need_labels=False
        )
    if "n_jobs" in settings:
        from tftm.runtime.threads import bound_tensorflow

        bound_tensorflow(settings["n_jobs"])
    team = cluster.join()
    corpus = read_corpus(
        arguments.data, options, need_labels=supervised,
        optional_labels=bool(options.vocabulary), shard=(team.index, team.size),
        label_names={str(label): name for label, name in names.items()},
    )  # fmt: skip
    if team.index == 0:
        log_lines(corpus.summary())
        if corpus.vocabulary:
            logger.info("Vocabulary: %s", _describe_vocabulary(corpus.vocabulary))
        if held_out:
            logger.info("Held out: %s", held_out.description)
        if team.size > 1:
            logger.info("That is the share of one worker in %d", team.size)

    if has_checkpoints(settings["checkpoint_dir"]):
        logger.info("Found checkpoints; resuming from them if data and settings are the same")
    try:
        model = getattr(tftm, estimator)(**settings)
        known = {"groups": corpus.groups, "vocabulary": corpus.vocabulary} if supervised else {}
        # Handing the texts over lets their memory go once they are tokenised.
        texts, corpus.texts = iter(corpus.texts), []
        model.fit(texts, corpus.labels, held_out=held_out and held_out.texts, team=team, **known)
    except KeyboardInterrupt:
        if has_checkpoints(settings["checkpoint_dir"]):
            raise KeyboardInterrupt("the same command will resume") from None
        raise
    if team.index == 0:
        model.remember(corpus)
        with suppress(UserError):  # There may be no earlier model, or a damaged one.
            model.keep_names(tftm.load(arguments.model))
        model.save(arguments.model, arguments.overwrite)
        # Those of earlier runs that were killed, whatever their settings.
        remove_checkpoints(_usual_checkpoints(Path(arguments.model).resolve()), "*")
        if supervised:
            _describe_labels(model.fitted_, arguments)
        else:
            _print_words(arguments, numbered=True)
        logger.info(
            "Saved %s: %s topics over %s terms, after %d sweeps",
            arguments.model, f"{len(model.topic_names_):,}", f"{len(model.terms_):,}",
            model.n_sweeps_,
        )  # fmt: skip


def _methods_by_setting() -> dict[str, list[str]]:
    methods: dict[str, list[str]] = {}
    for method, (_, _, kind, fixed) in METHODS.items():
        for setting in fields(kind):
            if setting.name not in fixed:
                methods.setdefault(setting.name, []).append(method)
    return methods


def _settings(arguments: Namespace) -> dict[str, Any]:
    _, _, kind, fixed = METHODS[arguments.method]
    settings = {
        "progress": sys.stderr.isatty(),
        "checkpoint_dir": _usual_checkpoints(Path(arguments.model).resolve()),
        **fixed,
    }
    for name, methods in _methods_by_setting().items():
        if name not in arguments or (name in _READING_FLAGS and not getattr(arguments, name)):
            continue
        if arguments.method not in methods:
            raise UserError(
                f"--{name} does not apply to --method={arguments.method}, "
                f"only to {', '.join(methods)}"
            )
        settings[name] = getattr(arguments, name)
    try:
        kind(**settings).check(cluster.workers())
    except UserError as error:
        name, _, rest = str(error).partition(" ")
        raise UserError(
            f"--{flags.flag_name(name)} {rest}" if name in settings else error
        ) from None
    if settings.get("language", "auto").lower() not in ("auto", "none"):
        language_name(settings["language"])
    if arguments.vocabulary_language and not arguments.vocabulary:
        raise UserError("--vocabulary_language needs --vocabulary")
    if arguments.held_out and not settings.get("logdir"):
        raise UserError(
            "--held_out gives a curve in TensorBoard, so it needs --logdir; "
            "for accuracy on other texts, use tftm evaluate"
        )
    return settings


def _usual_checkpoints(model: Path) -> Path:
    return model.parent / f"{model.name[:100]}.checkpoints"


def _describe_vocabulary(vocabulary: Vocabulary) -> str:
    described = sum(bool(subject.hints) for subject in vocabulary.subjects.values())
    parts = [f"{len(vocabulary):,} labels, such as {listed(islice(vocabulary.values(), 3))}"]
    if described:
        parts.append(f"{described:,} with keywords or a description")
    if vocabulary.languages:
        parts.append(f"names in {', '.join(vocabulary.languages)}")
    return "; ".join(parts)


def _describe_labels(model: FittedModel, arguments: Namespace) -> None:
    from tftm.metrics.label_metrics import RARE_BELOW

    if figures := model.record.figures:
        print(describe_folds(figures, model.record.n_texts))
        print_overall(figures, "r_precision", "precision_at_1", "micro_f1", "macro_f1")
        print()
        print_by_label(figures, model.labels.given_names, _ROWS_SHOWN)
        sys.stdout.flush()
        warn_of_sample(arguments.data)
    elif not model.measured:
        _print_words(arguments, numbered=False)
    examples, named = model.record.examples, model.record.named
    if model.record.n_unlabelled:
        logger.info("Learned from %s unlabelled texts, too", f"{model.record.n_unlabelled:,}")
    if model.scorer_name == "ranker" and not model.encoder_identity and _are_few(examples):
        kind = "english" if model.lexicon.languages == ["english"] else "multilingual"
        logger.info("With so few examples, try --encoder=%s, which downloads a model once", kind)
    tokens = model.topics.by_label(model.labels).counts.topic_total.numpy()
    cases = {
        f"Labels with too few examples to rely on (under {RARE_BELOW})": (
            (examples < RARE_BELOW) & ((examples > 0) | ~named)
        ),
        "Labels with no example, known only by their names and keywords": (
            (examples == 0) & named & model.measured
        ),
        "Labels that no usable word stands for, as their texts may be empty": (
            (tokens == 0) & (examples > 0)
        ),
    }
    for case, marks in cases.items():
        if marks.any():
            names = (name for name, mark in zip(model.labels.names, marks, strict=True) if mark)
            logger.warning(f"{case}: %s", listed(names, most=8))


def _are_few(examples: np.ndarray) -> bool:
    """In all, or for the label of a typical text."""
    of_rare_labels = examples[examples < _FEW_EXAMPLES].sum()
    return examples.sum() < max(_FEW_TEXTS, 2 * of_rare_labels)


def _print_words(arguments: Namespace, numbered: bool) -> None:
    topics = list_terms(read_summary(arguments.model), 10)
    print_terms(topics[:_ROWS_SHOWN], numbered=numbered)
    if len(topics) > _ROWS_SHOWN:
        print(f"... and {len(topics) - _ROWS_SHOWN:,} more topics; tftm terms lists all")
