"""Merging the spellings of a label, so that "Sport", " sport" and "sport." are one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from tftm.errors import logger

# Between angle brackets any scheme is accepted, as in <ddc:004>. Without them it may be a name.
URI = re.compile(r"<?(?:[A-Za-z][A-Za-z0-9+.-]*://|urn:|info:)[^\s<>]+>?|<[\w+.-]+:[^\s<>]+>")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
# Curly apostrophes and dashes from word processors, and full-width forms from Asian keyboards.
_TYPED_FORMS = str.maketrans("‘’–—", "''--") | {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def tidy(label: str) -> str:
    """Normalise a label to NFC, with single spaces, none at its ends, and nothing invisible."""
    if not label.isascii():
        label = unicodedata.normalize("NFC", label.translate(_INVISIBLE))
    return " ".join(label.split())


def spelling_key(label: str) -> str:
    """Return a key that is equal for all spellings of a label. Case matters only in a URI."""
    label = tidy(label)
    if URI.fullmatch(label):
        return label
    typed = label if label.isascii() else label.translate(_TYPED_FORMS)
    return typed.casefold().removesuffix(".") or label


def choose_spellings(counts: Mapping[Any, int], known: Iterable[Hashable] = ()) -> dict[Any, Any]:
    """Map each written label in `counts` to its spelling in `known`, or else to its commonest.

    Merged spellings are reported in a warning. Labels that are not strings map to themselves.
    """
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


def respell[L](labels: Iterable[L] | None, spellings: Mapping[L, L]) -> list[L] | None:
    """Map one text's labels through `spellings`, and drop repeats.

    A list of nothing but blank strings gives None, which means that the text is not labelled yet.
    """
    if labels is None:
        return None
    names = dict.fromkeys(map(spellings.__getitem__, labels))
    if "" in names:
        return [name for name in names if name != ""] or None
    return list(names)


def merge_spellings[L](
    label_lists: Iterable[Iterable[L] | None],
    known: Iterable[str] = (),
    choose: Callable[[Mapping[L, int], Iterable[str]], Mapping[L, L]] = choose_spellings,
    uses: Iterable[int] | None = None,
) -> list[list[L] | None]:
    """Give each label one spelling: the one in `known`, or else the commonest.

    Returns a list of labels, without repeats, for each document. None (not labelled yet) stays
    None, and a list of nothing but blank strings becomes None. Other types than str pass through.
    `choose` may be `Aliases.choose_labels`, which also knows names. If documents share
    lists, `uses` gives the index of each document's list, so that spellings are counted rightly.
    """
    lists = [None if labels is None else list(labels) for labels in label_lists]
    used = lists if uses is None else map(lists.__getitem__, uses)
    spellings = choose(Counter(chain.from_iterable(filter(None, used))), known)
    return [respell(labels, spellings) for labels in lists]
