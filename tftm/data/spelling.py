"""One label for all the ways that people type it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from tftm.errors import logger

# Any scheme goes between angle brackets, as in <ddc:004>. Without them, that may be a name.
URI = re.compile(r"<?(?:[A-Za-z][A-Za-z0-9+.-]*://|urn:|info:)[^\s<>]+>?|<[\w+.-]+:[^\s<>]+>")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
# Curly apostrophes and dashes from word processors, and full-width forms from Asian keyboards.
_TYPED_FORMS = str.maketrans("‘’–—", "''--") | {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def tidy(label: str) -> str:
    """The label composed (NFC), with single spaces and none at its ends."""
    if not label.isascii():
        label = unicodedata.normalize("NFC", label.translate(_INVISIBLE))
    return " ".join(label.split())


def spelling_key(label: str) -> str:
    """What the spellings of one label share. Case matters in a URI."""
    label = tidy(label)
    if URI.fullmatch(label):
        return label
    typed = label if label.isascii() else label.translate(_TYPED_FORMS)
    return typed.casefold().removesuffix(".") or label


def choose_spellings(counts: Mapping[Any, int], known: Iterable[Hashable] = ()) -> dict[Any, Any]:
    """Map each label as it was written to its spelling in `known`, or else the commonest."""
    written = {label: tidy(label) for label in counts if isinstance(label, str)}
    tidy_counts: Counter[str] = Counter()
    for label, spelling in written.items():
        tidy_counts[spelling] += counts[label]

    known_names = {str(label) for label in known if isinstance(label, str)}
    chosen: dict[str, str] = {}
    commonest_first = sorted(tidy_counts, key=lambda name: (-tidy_counts[name], name))
    for name in chain(sorted(known_names), commonest_first):
        chosen.setdefault(spelling_key(name), name)
    final = {label: label for label in counts}
    for label, spelling in written.items():
        final[label] = spelling if spelling in known_names else chosen[spelling_key(spelling)]

    spellings = Counter(final[label] for label in written)
    merged = [
        f"{str(label)!r} as {final[label]!r}"
        for label, spelling in written.items()
        if spelling
        and label != final[label]
        and (spelling != final[label] or spellings[final[label]] > 1)
    ]
    if merged:
        more = f" and {len(merged) - 5} more" if len(merged) > 5 else ""
        logger.warning("Merged spellings: read %s%s", ", ".join(merged[:5]), more)
    return final


def respell(labels: Iterable[Any] | None, spellings: Mapping[Any, Any]) -> list[Any] | None:
    """One document's labels without repeats. Nothing but blank strings means not labelled yet."""
    if labels is None:
        return None
    names = dict.fromkeys(map(spellings.__getitem__, labels))
    if "" in names:
        del names[""]
        return list(names) or None
    return list(names)


def merge_spellings(
    label_lists: Iterable[Iterable[Any] | None],
    known: Iterable[Any] = (),
    choose: Callable[..., dict[Any, Any]] = choose_spellings,
    uses: Iterable[int] | None = None,
) -> list[Any]:
    """Give each label one spelling: the one in `known`, or else the commonest.

    Returns a list of labels, without repeats, for each document. None (not labelled yet) stays
    None, and a list of nothing but blank strings becomes None. Other types than str pass through.
    `choose` may be `Aliases.choose_labels`, which also knows names. Where documents share
    lists, `uses` has the number of each document's.
    """
    lists = [None if labels is None else list(labels) for labels in label_lists]
    used = lists if uses is None else map(lists.__getitem__, uses)
    spellings = choose(Counter(chain.from_iterable(filter(None, used))), known)
    return [respell(labels, spellings) for labels in lists]
