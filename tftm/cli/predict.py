"""Suggest labels for new texts, and say why."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from tftm.cli import flags
from tftm.cli.answers import Show, as_json, as_table, in_columns
from tftm.cli.inputs import batches, input_paths, load_model
from tftm.corpus import Source
from tftm.data.label_space import LabelSpace
from tftm.errors import UserError, logger
from tftm.io.model_file import read_summary
from tftm.io.writers.suggestions import SUFFIXES, write_suggestions
from tftm.runtime.files import check_output, replacing_output

_FORMAT_OF_SUFFIX = dict.fromkeys(SUFFIXES, "csv") | {".jsonl": "jsonl", ".ndjson": "jsonl"}


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s MODEL (DATA | --text=TEXT) [flags]"
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="?")
    parser.add_argument("--text", action="append", help="A text, in place of DATA. Repeatable.")
    parser.add_argument(
        "--top_k", type=flags.at_least(1), metavar="N",
        help="Suggest the best N labels. By default the model chooses how many, and ranks 5.",
    )  # fmt: skip
    parser.add_argument(
        "--threshold", type=flags.fraction, metavar="X",
        help="Suggest the labels that score at least this; with --top_k, at most N of them.",
    )  # fmt: skip
    parser.add_argument(
        "--exclude_labels", action="append", default=[], metavar="A,B",
        help="Labels never to suggest. Repeatable.",
    )  # fmt: skip
    flags.add_switch(parser, "explain", "Give the words behind each suggestion, and their places.")
    parser.add_argument(
        "--format", choices=("table", "jsonl", "csv"),
        help="By default a table, or what the name of --output implies.",
    )  # fmt: skip
    parser.add_argument(
        "--output", metavar="FILE",
        help="A .jsonl file, or a .csv, .tsv or .xlsx copy of DATA with the suggestions added.",
    )  # fmt: skip
    flags.add_overwrite(parser)


def run(arguments: Namespace) -> None:
    if (arguments.data is None) == (arguments.text is None):
        raise UserError('give either DATA or --text="..."')
    output_format, schema = _output_format(arguments), read_summary(arguments.model).schema
    if arguments.output:
        inputs = input_paths(arguments.data, arguments.model, arguments.vocabulary)
        check_output(arguments.output, inputs, arguments.overwrite)
    if arguments.text:
        source = Source.of_texts(arguments.text, "--text")
    else:
        source = Source(arguments.data, flags.read_options(arguments), schema=schema)
    with source:
        model = load_model(arguments)
        labels = model.fitted_.labels
        model.fitted_.warn_if_zero_shot()
        excluded = _excluded(labels, arguments.exclude_labels)
        with_labels = output_format == "csv"  # People's labels go into its final ones.
        source.choose_labels(list(labels.aliases), only_known=with_labels)
        if arguments.data:
            logger.info("%s", source.describe(with_labels))
        every_topic = not labels.supervised and output_format == "jsonl"
        with _destination(arguments, output_format, source, labels) as show:
            for records in batches(source):
                suggestions = model.suggest(
                    [record.text for record in records],
                    top_k=arguments.top_k,
                    threshold=arguments.threshold,
                    exclude_labels=excluded,
                    depth=len(labels) if every_topic else None,
                    explain=arguments.explain,
                )
                for record, suggestion in zip(records, suggestions, strict=True):
                    show(record, suggestion, labels)


def _output_format(arguments: Namespace) -> str:
    if not arguments.output:
        return arguments.format or "table"
    implied = _FORMAT_OF_SUFFIX.get(Path(arguments.output).suffix.lower())
    if implied and arguments.format not in (None, implied):
        raise UserError(f"--format={arguments.format} does not fit the name {arguments.output}")
    if not implied and not arguments.format:
        raise UserError(f"end --output with {', '.join(_FORMAT_OF_SUFFIX)}, or give --format")
    return implied or arguments.format


@contextmanager
def _destination(
    arguments: Namespace, output_format: str, source: Source, labels: LabelSpace
) -> Iterator[Show]:
    path, overwrite = arguments.output, arguments.overwrite
    with ExitStack() as stack:
        if output_format == "csv":
            writing = write_suggestions(
                source,
                path,
                evidence=arguments.explain,
                notations=bool(labels.notations),
                overwrite=overwrite,
            )
            yield in_columns(stack.enter_context(writing))
            return
        if path:
            scratch = stack.enter_context(replacing_output(path, overwrite=overwrite))
            file = stack.enter_context(scratch.open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(file))
        yield as_json if output_format == "jsonl" else as_table


def _excluded(labels: LabelSpace, values: list[str]) -> list[Any]:
    """A value that holds commas, such as "Health, public", is tried whole first."""
    numbers: list[int] = []
    for value in values:
        try:
            numbers.append(labels.number_of(value))
        except UserError:
            numbers += labels.numbers_of(flags.words(value))
    return [labels.labels[number] for number in numbers]
