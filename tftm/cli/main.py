"""Supervised topic models: suggest labels for texts, and explain them."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import tftm
from tftm.cli import (
    evaluate,
    export,
    predict,
    rename,
    report,
    review,
    serve,
    similar,
    summarize,
    terms,
    topics,
    train,
)
from tftm.cli.flags import Parser
from tftm.errors import UserError, logger
from tftm.io.writers.safe_text import terminal_safe

_COMMANDS = (
    train,
    predict,
    evaluate,
    terms,
    topics,
    rename,
    similar,
    summarize,
    report,
    export,
    review,
    serve,
)
_QUIET_TENSORFLOW = {
    "TF_CPP_MIN_LOG_LEVEL": "3",  # level 2 still reports a missing GPU driver
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "CUDA_VISIBLE_DEVICES": "-1",
}
_EXIT_USER_ERROR = 2
_EXIT_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    os.environ.update(_QUIET_TENSORFLOW)
    if argv is None:
        _configure_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets UTF-8 whatever the locale, which only says what a terminal can show.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with _logging_to_stderr():
        try:
            _run(list(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
        except BrokenPipeError:
            pass
        except KeyboardInterrupt as interruption:
            logger.error("tftm: %s", "; ".join(["interrupted", *interruption.args]))
            return _EXIT_INTERRUPTED
        except Exception as error:
            if not (message := _user_message(error)):
                raise
            logger.error("tftm: %s", message)
            return _EXIT_USER_ERROR
        finally:
            _flush_or_drop_output()
    return 0


def _configure_process() -> None:
    """Make the settings that are right only when tftm is the whole program."""
    # Garbage collection among TensorFlow's many objects, as they are imported and again at exit,
    # would take a third of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # TensorFlow then does not import Keras, which tftm has no use for.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # When `kill` stops `predict`, it must still remove its half-written file.
    if sys.argv[1:2] == ["predict"]:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def _run(argv: list[str]) -> None:
    parser = Parser(prog="tftm", description=__doc__, epilog="See tftm COMMAND --help for flags.")
    parser.add_argument("--version", action="version", version=f"tftm {tftm.__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in _COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(
            name, help=str(command.__doc__).replace("%", "%%"), description=command.__doc__
        )
        command.add_flags(subparser)
        subparser.set_defaults(run=command.run)
    try:
        if argv and argv[0] in subparsers.choices:
            # Unlike the parent parser, this lets flags stand before an optional DATA.
            arguments = subparsers.choices[argv[0]].parse_command(argv[1:])
        else:
            arguments = parser.parse_args(argv or ["--help"])
    except SystemExit:  # after --help or --version
        return
    arguments.run(arguments)


def _user_message(error: Exception) -> str | None:
    """Return what to tell the user, or None if the error is a bug in tftm."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
        return "out of memory; use fewer texts or topics, or train with --max_terms"
    if isinstance(error, OSError):
        return f"{error.filename or 'cannot write the results'}: {error.strerror or error}"
    return None


def _flush_or_drop_output() -> None:
    """Drop output that cannot be written, or Python would complain of it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


class _NoticeHandler(logging.StreamHandler):
    """Logs each kind of warning once, however many batches or folds raise it."""

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self._seen_messages: set[object] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        repeated = record.levelno == logging.WARNING and record.msg in self._seen_messages
        self._seen_messages.add(record.msg)
        return not repeated

    def format(self, record: logging.LogRecord) -> str:
        return terminal_safe(record.getMessage())


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    handler, level, propagate = _NoticeHandler(), logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
