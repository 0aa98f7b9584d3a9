"""Find the texts that are like a query or like another text, or typical of a label or topic."""

from argparse import Namespace

from tftm.cli import flags
from tftm.cli.inputs import load_model, log_lines
from tftm.cli.printing import print_rows, shortened
from tftm.corpus import Corpus, read_corpus
from tftm.errors import UserError, logger
from tftm.io.model_file import read_summary

_CHARACTERS_SHOWN = 120


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="+")
    parser.add_argument("--text", help="Find texts like this one.")
    parser.add_argument("--id", help="Find texts like the one of DATA that has this id.")
    parser.add_argument(
        "--label", help="Find typical texts of a label, or topic by name or number."
    )
    parser.add_argument(
        "--top_k", type=flags.at_least(1), default=10, metavar="N",
        help="How many texts to list. Default: 10.",
    )  # fmt: skip
    flags.add_format(parser, "table", "csv", "json")


def run(arguments: Namespace) -> None:
    if [arguments.text, arguments.id, arguments.label].count(None) != 2:
        raise UserError('give one of --text="...", --id and --label')
    summary = read_summary(arguments.model)
    if arguments.label is not None:
        summary.labels.number_of(arguments.label)  # a mistake is reported before the slow part
    options = flags.read_options(arguments)
    corpus = read_corpus(arguments.data, options, need_labels=False, schema=summary.schema)
    log_lines(corpus.description)
    query = arguments.text if arguments.id is None else _row_of(corpus, arguments.id)

    model = load_model(arguments, corpus.vocabulary)
    if query is None:
        matches = model.typical(arguments.label, corpus.texts, arguments.top_k)
    else:
        matches = model.similar(query, corpus.texts, arguments.top_k)
    if not matches:
        logger.warning("No text has anything in common with that")
    format_text = _one_short_line if arguments.format == "table" else str
    rows = [
        {"id": corpus.ids[row], "score": round(score, 6), "text": format_text(corpus.texts[row])}
        for row, score in matches
    ]
    if rows or arguments.format == "json":
        print_rows(rows, arguments.format)


def _row_of(corpus: Corpus, wanted: str) -> int:
    rows = [row for row, record_id in enumerate(corpus.ids) if str(record_id) == wanted.strip()]
    if len(rows) != 1:
        raise UserError(f"{len(rows) or 'no'} texts have the id {wanted!r}; give --text instead")
    return rows[0]


def _one_short_line(text: str) -> str:
    line = " ".join(text.split())
    return shortened(line, _CHARACTERS_SHOWN)
