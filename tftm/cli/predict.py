"""Suggest labels for new texts, and say why."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from tftm.cli import flags
from tftm.cli.answers import Show, as_json, as_table, in_columns
from tftm.cli.inputs import batches, is_supervised, label_names, load_model
from tftm.corpus import Source
from tftm.errors import UserError
from tftm.output import check_output, replacing_output, write_suggestions
from tftm.output.suggestions import SUFFIXES

_FORMAT_OF_SUFFIX = dict.fromkeys(SUFFIXES, "csv") | {".jsonl": "jsonl", ".ndjson": "jsonl"}


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s MODEL (DATA | --text=TEXT) [flags]"
    flags.add_model(parser)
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


def run(arguments: Namespace) -> None:
    if (arguments.data is None) == (arguments.text is None):
        raise UserError('give either DATA or --text="..."')
    output_format, supervised = _output_format(arguments), is_supervised(arguments.model)
    options = flags.read_options(arguments)
    typed = arguments.text
    with Source.of_texts(typed, "--text") if typed else Source(arguments.data, options) as source:
        inputs = list(filter(None, [source.path, arguments.model, arguments.vocabulary]))
        if arguments.output:
            check_output(arguments.output, inputs)
        model = load_model(arguments)
        names, excluded = label_names(model), _excluded(model, arguments.exclude_labels)
        every_topic = not supervised and output_format == "jsonl"
        with _destination(arguments, output_format, source) as show:
            for records in batches(source):
                suggestions = model.suggest(
                    [record.text for record in records],
                    top_k=arguments.top_k,
                    threshold=arguments.threshold,
                    exclude_labels=excluded,
                    depth=len(model.classes_) if every_topic else None,
                    explain=arguments.explain,
                )
                for record, suggestion in zip(records, suggestions, strict=True):
                    show(record, suggestion, names)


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
def _destination(arguments: Namespace, output_format: str, source: Source) -> Iterator[Show]:
    path = arguments.output
    with ExitStack() as stack:
        if output_format == "csv":
            writing = write_suggestions(source, path, evidence=arguments.explain)
            yield in_columns(stack.enter_context(writing))
            return
        if path:
            scratch = stack.enter_context(replacing_output(path))
            file = stack.enter_context(scratch.open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(file))
        yield as_json if output_format == "jsonl" else as_table


def _excluded(model: Any, values: list[str]) -> list[str]:
    """A value that holds commas, such as "Health, public", is tried whole first."""
    labels: list[str] = []
    for value in values:
        try:
            model._label_numbers([value])
            labels.append(value)
        except UserError:
            labels += flags.words(value)
    model._label_numbers(labels)  # so that a mistyped one is reported before any output
    return labels
