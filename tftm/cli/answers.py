"""One record's suggestions, in each of `predict`'s formats."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tftm.cli.printing import json_text, table_lines
from tftm.corpus import Record
from tftm.data.label_space import LabelSpace
from tftm.io.writers.safe_text import terminal_safe
from tftm.io.writers.suggestions import SuggestionWriter

if TYPE_CHECKING:
    from tftm.data.rankings import Explanation, Suggestion

type Show = Callable[[Record, Suggestion, LabelSpace], None]

_CHARACTERS_SHOWN, _WORDS_SHOWN = 90, 5
_LEAST_SHARE_SHOWN = 0.05  # of the heaviest word's weight


def as_json(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
    print(json_text({"id": record.id} | suggestion.as_json(labels.given_names, labels.notations)))


def as_table(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
    start = record.text[:_CHARACTERS_SHOWN] + "..." * (len(record.text) > _CHARACTERS_SHOWN)
    lines = [f"no suggestion: {suggestion.reason}"] if suggestion.reason else []
    evidence = dict(enumerate(_words(each, spans=True) for each in suggestion.explanations or ()))
    lines += table_lines(
        [
            (
                "suggested" * (at < len(suggestion.labels)),
                *([labels.notations.get(label)] if labels.notations else []),
                shown(label, labels),
                score,
                evidence.get(at),
            )
            for at, (label, score) in enumerate(suggestion.ranking)
        ]
    )
    print("\n  ".join([terminal_safe(f"{record.id}: {start}"), *lines]))


def in_columns(writer: SuggestionWriter) -> Show:
    def show(record: Record, suggestion: Suggestion, labels: LabelSpace) -> None:
        evidence = (
            f"{labels.given_names.get(each.label, each.label)}: {_words(each, spans=False)}"
            for each in suggestion.explanations or ()
        )
        writer.write(
            record,
            [shown(label, labels) for label in suggestion.labels],
            [score for _, score in suggestion.ranking[: len(suggestion.labels)]],
            suggestion.reason or "",
            "; ".join(evidence),
            [labels.notations.get(label, "") for label in suggestion.labels],
        )

    return show


def shown(label: Any, labels: LabelSpace) -> str:
    names = labels.given_names
    return f"{names[label]} <{label}>" if label in names else str(label)


def _words(explanation: Explanation, spans: bool) -> str:
    words = explanation.words[:_WORDS_SHOWN]
    return ", ".join(
        word
        + f" (as {stood_for})" * bool(stood_for)
        + f" {weight:.2g}"
        + "".join(f" [{start}:{stop}]" for start, stop in places[:spans])
        for word, weight, places, stood_for in words
        if weight >= _LEAST_SHARE_SHOWN * words[0].weight
    )
