"""The argument parser, and the flags that several commands share.

The flags for models' settings and for reading DATA are made from the dataclasses that declare them.
"""

import difflib
from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    _ActionsContainer,
)
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from typing import Any, Literal, NoReturn

from absl import flags
from absl.flags import argparse_flags

from tftm.corpus import ReadOptions
from tftm.errors import UserError
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, kind_of_setting


class Parser(argparse_flags.ArgumentParser):
    """A parser that raises `UserError` for a mistake. A switch is --x, --nox or --x=false."""

    def __init__(self, **options: Any) -> None:
        super().__init__(inherited_absl_flags=None, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")

    def parse_command(self, words: Sequence[str]) -> Namespace:
        """Parse one command's arguments, in which flags may stand anywhere."""
        return self.parse_intermixed_args(list(map(self._normalize_flag, words)))

    def _normalize_flag(self, word: str) -> str:
        """Rewrite --top-k as --top_k and --x=false as --nox, and refuse an unknown flag."""
        flag, equals, value = word.partition("=")
        if not flag.startswith("--") or flag == "--" or " " in flag:
            return word
        name, known = flag[2:].replace("-", "_"), self._option_string_actions
        if f"--{name}" not in known:
            similar = difflib.get_close_matches(flag, known, n=1, cutoff=0.75)
            hint = f" (is it {similar[0]}?)" if similar else ""
            self.error(f"there is no flag {flag}{hint}")
        if not (equals and f"--no{name}" in known):
            return f"--{name}{equals}{value}"
        try:
            return f"--{name}" if flags.BooleanParser().parse(value) else f"--no{name}"
        except ValueError:
            self.error(f"{flag} must be true or false, not {value!r}")


class Accumulate(Action):
    """Joins the values of a repeated flag that takes a list, so that --x=a --x=b is --x=a,b."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: object, flag: str | None = None
    ) -> None:
        if earlier := getattr(namespace, self.dest, None):
            if isinstance(value, dict):
                value = {key: earlier.get(key, []) + value.get(key, []) for key in earlier | value}
            elif isinstance(value, str):
                value = f"{earlier},{value}"
            else:
                value = earlier + value
        setattr(namespace, self.dest, value)


def add_switch(
    parser: _ActionsContainer, name: str, description: str, default: bool | str | None = False
) -> None:
    """Add --NAME and its opposite, --noNAME."""
    parser.add_argument(f"--{name}", action="store_true", default=default, help=description)
    parser.add_argument(
        f"--no{name}", dest=name, action="store_false", default=default, help=SUPPRESS
    )


def add_model(parser: Parser, scoring: bool = False) -> None:
    """Add MODEL, and --encoder too if the command scores texts."""
    parser.add_argument("model", metavar="MODEL", help="A model file.")
    if scoring:
        description = "The folder of the model's own encoder, if it is not where it was."
        parser.add_argument("--encoder", metavar="FOLDER", help=description)


def add_data(parser: Parser, nargs: Literal["+", "?"] | None = None) -> None:
    """Add DATA, and the flags that say how to read it."""
    description = "A file, a folder, - for standard input, sample, reuters:train or reuters:test."
    parser.add_argument("data", metavar="DATA", help=description, nargs=nargs)
    group = parser.add_argument_group("reading DATA")
    for option in fields(ReadOptions):
        metavar = option.name.rpartition("_")[2].upper()
        is_list = option.name in ("text_column", "label_column")
        group.add_argument(
            f"--{option.name}",
            action=Accumulate if is_list else "store",
            metavar=metavar,
            help=option.metadata["help"],
        )


def add_overwrite(parser: Parser) -> None:
    add_switch(parser, "overwrite", "Replace what is there, even if it is no earlier output.")


def add_format(parser: Parser, *formats: str) -> None:
    parser.add_argument(
        "--format", choices=formats, default=formats[0], help=f"By default, {formats[0]}."
    )


def add_min_documents(parser: Parser) -> None:
    parser.add_argument(
        "--min_documents", type=at_least(1), default=PUBLIC_TERM_DOCUMENTS, metavar="N",
        help="Hide terms found in fewer different texts of the label, as they may be private. "
        "Default: %(default)s.",
    )  # fmt: skip


def add_setting(parser: _ActionsContainer, setting: Field) -> None:
    """Add the flag for a model's setting. It is among the parsed arguments only if it is given."""
    rule, name = setting.metadata, flag_name(setting.name)
    description = rule["help"].replace("%", "%%")
    if setting.default is not None and setting.name != "progress":
        description += f" Default: {setting.default}."
    if kind_of_setting(setting) == "bool":
        add_switch(parser, name, description, SUPPRESS)
        return
    convert, metavar = _PARSER_AND_METAVAR[kind_of_setting(setting)]
    if rule.get("auto"):
        convert, metavar = number_or_auto, "N|auto"
    is_list = kind_of_setting(setting) in ("words", "ints", "seeds")
    parser.add_argument(
        f"--{name}", dest=setting.name, type=convert, default=SUPPRESS, help=description,
        action=Accumulate if is_list else "store",
        choices=rule.get("choices"), metavar=None if "choices" in rule else metavar,
    )  # fmt: skip


def flag_name(setting: str) -> str:
    return "seed" if setting == "random_state" else setting


def read_options(arguments: Namespace) -> ReadOptions:
    names = [option.name for option in fields(ReadOptions)]
    return ReadOptions(**{name: getattr(arguments, name) for name in names})


def at_least(minimum: int) -> Callable[[str], int]:
    """Return a parser of whole numbers from `minimum` up."""

    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise ArgumentTypeError(f"must be a whole number from {minimum} up, not {text!r}")
        return int(text)

    return convert


def number_or_auto(text: str) -> int | str:
    """Parse a whole number. Any other word is left for the settings' own check."""
    return int(text) if text.removeprefix("-").isdecimal() else text.lower()


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"must be a number from 0 to 1, not {text!r}")
    return float(text)


def words(text: str) -> list[str]:
    """Split a list at its commas."""
    return [word.strip() for word in text.split(",") if word.strip()]


def numbers(text: str) -> list[int]:
    return list(map(at_least(1), words(text)))


def seed_words(text: str) -> dict[str, list[str]]:
    """Parse "food:meal,lunch;cost:bill" into the seed words of each topic."""
    seeds: dict[str, list[str]] = {}
    for part in filter(str.strip, text.split(";")):
        topic, _, listed = part.partition(":")
        if not topic.strip() or not words(listed) or ":" in listed:
            raise ArgumentTypeError(f'must look like "food:meal,lunch;cost:bill", not {text!r}')
        seeds.setdefault(topic.strip(), []).extend(words(listed))
    return seeds


# For each kind of setting: the function that parses its flag, and its placeholder in the help.
_PARSER_AND_METAVAR: dict[str, tuple[Callable[[str], object], str]] = {
    "int": (int, "N"),
    "float": (float, "X"),
    "str": (str, "NAME"),
    "encoder": (lambda text: text or None, "NAME"),
    "path": (lambda text: text or None, "DIR"),
    "words": (words, "A,B"),
    "ints": (numbers, "N,N"),
    "seeds": (seed_words, "TOPIC:A,B;TOPIC:C"),
}
