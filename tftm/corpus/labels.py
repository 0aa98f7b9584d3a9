"""One label for all the ways that people type it."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

logger = logging.getLogger("tftm")

URI = re.compile(r"<?(?:[A-Za-z][A-Za-z0-9+.-]*://|urn:|info:)[^\s<>]+>?")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_APOSTROPHES = str.maketrans("‘’", "''")


def tidy(label: str) -> str:
    """The label composed (NFC), with single spaces and none at its ends."""
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE)).split())


def spelling_key(label: str) -> str:
    """What the spellings of one label share. Case matters in a URI."""
    label = tidy(label)
    return label if URI.fullmatch(label) else label.casefold().translate(_APOSTROPHES)


def merge_spellings(
    label_lists: Iterable[Iterable[Any] | None], known: Iterable[Hashable] = ()
) -> list[Any]:
    """Give each label one spelling: the one in `known`, or else the commonest.

    Returns a list of labels, without repeats, for each document. None (not labelled yet) stays
    None, and a list of nothing but blank strings becomes None. Other types than str pass through.
    """
    lists = [None if labels is None else list(labels) for labels in label_lists]
    counts = Counter(chain.from_iterable(filter(None, lists)))
    written = {label: tidy(label) for label in counts if isinstance(label, str)}
    tidy_counts: Counter[str] = Counter()
    for label, spelling in written.items():
        tidy_counts[spelling] += counts[label]

    known_names = {str(label) for label in known if isinstance(label, str)}
    chosen: dict[str, str] = {}
    commonest_first = sorted(tidy_counts, key=lambda name: (-tidy_counts[name], name))
    for name in chain(sorted(known_names), commonest_first):
        chosen.setdefault(spelling_key(name), name)
    final: dict[Any, Any] = {label: label for label in counts}
    for label, spelling in written.items():
        final[label] = spelling if spelling in known_names else chosen[spelling_key(spelling)]

    spellings = Counter(final[label] for label in written)
    merged = [
        f"{label!r} as {final[label]!r}"
        for label, spelling in written.items()
        if spelling
        and label != final[label]
        and (spelling != final[label] or spellings[final[label]] > 1)
    ]
    if merged:
        more = f" and {len(merged) - 5} more" if len(merged) > 5 else ""
        logger.warning("Merged label spellings: read %s%s", ", ".join(merged[:5]), more)

    def respell(labels: list[Any]) -> list[Any] | None:
        names = dict.fromkeys(map(final.__getitem__, labels))
        names.pop("", None)
        return list(names) or None

    return [respell(labels) if labels else labels for labels in lists]
