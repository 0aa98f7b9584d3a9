"""Learn a model from texts, with their labels or without."""

import sys
from argparse import Namespace, _ArgumentGroup
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import tftm
from tftm import cluster
from tftm.cli import flags
from tftm.cli.inputs import input_paths, log_lines
from tftm.cli.print_metrics import describe_folds, print_by_label, print_overall, warn_of_sample
from tftm.cli.terms import list_terms, print_terms
from tftm.corpus import ReadOptions, Vocabulary, read_corpus
from tftm.errors import SettingError, UserError, logger
from tftm.io.model_file import is_model, read_summary
from tftm.io.table import quote_names
from tftm.runtime.checkpoints import has_checkpoints, remove_checkpoints
from tftm.runtime.files import check_output
from tftm.settings.arguments import LabeledSettings
from tftm.settings.kinds import METHODS
from tftm.text.languages import language_name

if TYPE_CHECKING:
    from tftm.inference.fitted_model import FittedModel


_ROWS_SHOWN = 20
_FEW_EXAMPLES_PER_LABEL = 30  # With fewer examples than these, an encoder is recommended.
_FEW_EXAMPLES_IN_ALL = 1000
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
    groups: dict[str, _ArgumentGroup] = {}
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
        from tftm.runtime.threads import limit_tensorflow_threads

        limit_tensorflow_threads(settings["n_jobs"])
    workers = cluster.join()
    corpus = read_corpus(
        arguments.data, options, need_labels=supervised,
        optional_labels=bool(options.vocabulary), shard=(workers.index, workers.size),
        label_names={str(label): name for label, name in names.items()},
    )  # fmt: skip
    if workers.index == 0:
        log_lines(corpus.summary())
        if corpus.vocabulary:
            logger.info("Vocabulary: %s", _describe_vocabulary(corpus.vocabulary))
        if held_out:
            logger.info("Held out: %s", held_out.description)
        if workers.size > 1:
            logger.info("That is the share of one worker in %d", workers.size)

    if has_checkpoints(settings["checkpoint_dir"]):
        logger.info("Found checkpoints; resuming from them if data and settings are the same")
    try:
        model = getattr(tftm, estimator)(**settings)
        label_inputs = (
            {"groups": corpus.groups, "vocabulary": corpus.vocabulary} if supervised else {}
        )
        # Handing the texts over lets their memory go once they are tokenised.
        texts, corpus.texts = iter(corpus.texts), []
        model.fit(
            texts, corpus.labels, held_out=held_out and held_out.texts, team=workers, **label_inputs
        )
    except KeyboardInterrupt:
        if has_checkpoints(settings["checkpoint_dir"]):
            raise KeyboardInterrupt("the same command will resume") from None
        raise
    if workers.index == 0:
        model.remember(corpus)
        with suppress(UserError):  # There may be no earlier model, or a damaged one.
            model.keep_names(tftm.load(arguments.model))
        model.save(arguments.model, arguments.overwrite)
        # Also remove the checkpoints of earlier runs that were killed, whatever their settings.
        remove_checkpoints(_default_checkpoint_dir(Path(arguments.model).resolve()), "*")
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
    """Return, for each setting, the values of --method that it applies to."""
    methods: dict[str, list[str]] = {}
    for method, (_, _, kind, fixed) in METHODS.items():
        for setting in fields(kind):
            if setting.name not in fixed:
                methods.setdefault(setting.name, []).append(method)
    return methods


def _settings(arguments: Namespace) -> dict[str, Any]:
    """Return the estimator's keyword arguments from the flags, after checking them."""
    _, _, kind, fixed = METHODS[arguments.method]
    settings = {
        "progress": sys.stderr.isatty(),
        "checkpoint_dir": _default_checkpoint_dir(Path(arguments.model).resolve()),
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
    except SettingError as error:
        raise UserError(f"--{flags.flag_name(error.setting)} {error.problem}") from None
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


def _default_checkpoint_dir(model: Path) -> Path:
    return model.parent / f"{model.name[:100]}.checkpoints"


def _describe_vocabulary(vocabulary: Vocabulary) -> str:
    described = sum(bool(subject.hints) for subject in vocabulary.subjects.values())
    parts = [f"{len(vocabulary):,} labels, such as {quote_names(islice(vocabulary.values(), 3))}"]
    if described:
        parts.append(f"{described:,} with keywords or a description")
    if vocabulary.languages:
        parts.append(f"names in {', '.join(vocabulary.languages)}")
    return "; ".join(parts)


def _describe_labels(model: FittedModel, arguments: Namespace) -> None:
    """Print a supervised model's out-of-fold metrics, and warn of labels that are unreliable."""
    from tftm.metrics.label_metrics import RARE_BELOW

    if metrics := model.record.metrics:
        print(describe_folds(metrics, model.record.n_texts))
        print_overall(metrics, "r_precision", "precision_at_1", "micro_f1", "macro_f1")
        print()
        print_by_label(metrics, model.labels.given_names, _ROWS_SHOWN)
        sys.stdout.flush()
        warn_of_sample(arguments.data)
    elif model.is_zero_shot:
        _print_words(arguments, numbered=False)
    examples, named = model.record.examples, model.record.learned_names
    if model.record.n_unlabelled:
        logger.info("Learned from %s unlabelled texts, too", f"{model.record.n_unlabelled:,}")
    if model.abilities.uses_encoder and not model.encoder_identity and _has_few_examples(examples):
        kind = "english" if model.lexicon.languages == ["english"] else "multilingual"
        logger.info("With so few examples, try --encoder=%s, which downloads a model once", kind)
    tokens = model.topics.by_label(model.labels).counts.topic_total.numpy()
    masks_by_warning = {
        f"Labels with too few examples to rely on (under {RARE_BELOW})": (
            (examples < RARE_BELOW) & ((examples > 0) | ~named)
        ),
        "Labels with no example, known only by their names and keywords": (
            (examples == 0) & named & (not model.is_zero_shot)
        ),
        "Labels that no usable word stands for, as their texts may be empty": (
            (tokens == 0) & (examples > 0)
        ),
    }
    for warning, mask in masks_by_warning.items():
        if mask.any():
            names = (
                name for name, applies in zip(model.labels.names, mask, strict=True) if applies
            )
            logger.warning(f"{warning}: %s", quote_names(names, limit=8))


def _has_few_examples(examples: np.ndarray) -> bool:
    """Return whether there are few examples in all, or most of them belong to rare labels."""
    of_rare_labels = examples[examples < _FEW_EXAMPLES_PER_LABEL].sum()
    return examples.sum() < max(_FEW_EXAMPLES_IN_ALL, 2 * of_rare_labels)


def _print_words(arguments: Namespace, numbered: bool) -> None:
    topics = list_terms(read_summary(arguments.model), 10)
    print_terms(topics[:_ROWS_SHOWN], numbered=numbered)
    if len(topics) > _ROWS_SHOWN:
        print(f"... and {len(topics) - _ROWS_SHOWN:,} more topics; tftm terms lists all")
