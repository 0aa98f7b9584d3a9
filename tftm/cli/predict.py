"""Suggest labels for new texts, and say why."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from tftm.cli import flags
from tftm.cli.inputs import batches, input_paths, load_model
from tftm.cli.printing import json_text, shortened, table_lines
from tftm.corpus import Record, Source
from tftm.data.label_space import Label, LabelSpace
from tftm.errors import UserError, logger
from tftm.io.model_file import read_summary
from tftm.io.writers.safe_text import terminal_safe
from tftm.io.writers.suggestions import SUFFIXES, SuggestionWriter, write_suggestions
from tftm.runtime.files import check_output, replacing_output

if TYPE_CHECKING:
    from tftm.data.rankings import Explanation, Suggestion

type WriteSuggestion = Callable[[Record, Suggestion, LabelSpace], None]

_CHARACTERS_SHOWN = 90  # of each text, in a table
_WORDS_SHOWN = 5  # for each label, with --explain
_MIN_RELATIVE_WEIGHT = 0.05  # A word is shown if it has this share of the heaviest word's weight.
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
        excluded = _excluded_labels(labels, arguments.exclude_labels)
        with_labels = output_format == "csv"  # A spreadsheet's final labels include people's.
        source.choose_labels(list(labels.aliases), only_known=with_labels)
        if arguments.data:
            logger.info("%s", source.describe(with_labels))
        every_topic = not labels.supervised and output_format == "jsonl"
        with _destination(arguments, output_format, source, labels) as write:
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
                    write(record, suggestion, labels)


def _output_format(arguments: Namespace) -> str:
    """Return the format that --format gives, or that the name of --output implies."""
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
) -> Iterator[WriteSuggestion]:
    """Open the output, and yield the function that writes one record's suggestion to it."""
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
            yield _column_writer(stack.enter_context(writing))
            return
        if path:
            scratch = stack.enter_context(replacing_output(path, overwrite=overwrite))
            file = stack.enter_context(scratch.open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(file))
        yield _print_as_json if output_format == "jsonl" else _print_as_table


def _excluded_labels(labels: LabelSpace, values: list[str]) -> list[Label]:
    """Return the labels that --exclude_labels names.

    A value that holds commas, such as "Health, public", is first tried as one name.
    """
    numbers: list[int] = []
    for value in values:
        try:
            numbers.append(labels.number_of(value))
        except UserError:
            numbers += labels.numbers_of(flags.words(value))
    return [labels.labels[number] for number in numbers]


def _print_as_json(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
    print(json_text({"id": record.id} | suggestion.as_json(labels.given_names, labels.notations)))


def _print_as_table(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
    """Print the start of the text, and under it a line for each ranked label."""
    explanations = suggestion.explanations or ()
    rows = []
    for rank, (label, score) in enumerate(suggestion.ranking):
        mark = "suggested" if rank < len(suggestion.labels) else ""
        notation_cell = [labels.notations.get(label)] if labels.notations else []
        evidence = None
        if rank < len(explanations):
            evidence = _describe_evidence(explanations[rank], with_spans=True)
        rows.append((mark, *notation_cell, _display_name(label, labels), score, evidence))
    heading = terminal_safe(f"{record.id}: {shortened(record.text, _CHARACTERS_SHOWN)}")
    reason = [f"no suggestion: {suggestion.reason}"] if suggestion.reason else []
    print("\n  ".join([heading, *reason, *table_lines(rows)]))


def _column_writer(writer: SuggestionWriter) -> WriteSuggestion:
    """Return a function that writes a record's row, with its suggestions in added columns."""

    def write(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
        evidence = []
        for explanation in suggestion.explanations or ():
            name = labels.given_names.get(explanation.label, explanation.label)
            evidence.append(f"{name}: {_describe_evidence(explanation, with_spans=False)}")
        writer.write(
            record,
            [_display_name(label, labels) for label in suggestion.labels],
            [score for _, score in suggestion.ranking[: len(suggestion.labels)]],
            suggestion.reason or "",
            "; ".join(evidence),
            [labels.notations.get(label, "") for label in suggestion.labels],
        )

    return write


def _display_name(label: Label, labels: LabelSpace) -> str:
    names = labels.given_names
    return f"{names[label]} <{label}>" if label in names else str(label)


def _describe_evidence(explanation: Explanation, with_spans: bool) -> str:
    """Return the heaviest words with their weights and first places, as in "soup 0.42 [4:8]"."""
    words = explanation.words[:_WORDS_SHOWN]
    descriptions = []
    for word, weight, spans, stood_for in words:
        if weight >= _MIN_RELATIVE_WEIGHT * words[0].weight:
            description = f"{word} (as {stood_for})" if stood_for else word
            description += f" {weight:.2g}"
            if with_spans and spans:
                start, stop = spans[0]
                description += f" [{start}:{stop}]"
            descriptions.append(description)
    return ", ".join(descriptions)
