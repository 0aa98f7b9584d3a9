"""Finding the label that a name, a notation or another spelling stands for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tftm.data.spelling import URI, choose_spellings, spelling_key, tidy
from tftm.errors import UserError

# `bool` is named apart from `int` because model files are validated against this type.
type Label = str | int | float | bool
# A tier holds (alias, label) pairs of equal priority, such as all notations.
type Tier = Sequence[tuple[str, Label]]

_MAX_LABELS_IN_MESSAGE = 5


class Aliases:
    """Looks up a label by any of its names.

    The labels themselves are searched first, and then each of `tiers` in order. The first that has
    the name decides, so a preferred name wins over another label's alternative name.
    """

    def __init__(self, labels: Iterable[Label], tiers: Iterable[Tier] = ()) -> None:
        self._labels = {str(label): label for label in labels}
        self._tiers = [list(self._labels.items()), *tiers]

    def __iter__(self) -> Iterator[str]:
        """Iterate over every string that stands for a label."""
        return (alias for tier in self._tiers for alias, _ in tier)

    def find(self, written: Label, strict: bool = True) -> Label | None:
        """Return the label that `written` stands for, or None.

        A name that several labels share raises an error, or gives None if `strict` is false.
        """
        name = tidy(str(written))
        name = name.strip("<>") if URI.fullmatch(name) else name
        if name in self._labels:
            return self._labels[name]
        for index in filter(None, self._indexes):
            same_key = index.get(spelling_key(name), [])
            exact = [label for alias, label in same_key if alias == name]
            matches = list(dict.fromkeys(exact or [label for _, label in same_key]))
            if len(matches) > 1 and strict:
                raise UserError(
                    f"{name!r} is a name of {len(matches)} labels; in its place, write the one "
                    f"that is meant: {', '.join(map(str, matches[:_MAX_LABELS_IN_MESSAGE]))}"
                )
            if matches:
                return matches[0] if len(matches) == 1 else None
        return None

    def choose_labels(
        self, counts: Mapping[Any, int], known: Iterable[Label] = (), strict: bool = True
    ) -> dict[Any, Any]:
        """Map each written label in `counts` to the label that it names.

        Those that name no other label get one spelling each, as in `choose_spellings`.
        """
        named = {}
        for written in counts:
            label = self.find(written, strict)
            if label is not None and spelling_key(str(label)) != spelling_key(str(written)):
                named[written] = label
        others = {written: count for written, count in counts.items() if written not in named}
        spellings = choose_spellings(others, known)
        # One row may spell a label in its own way, and another give its name.
        in_use = {self.find(label, strict=False): label for label in spellings.values()}
        return spellings | {written: in_use.get(label, label) for written, label in named.items()}

    @cached_property
    def _indexes(self) -> list[dict[str, list[tuple[str, Label]]]]:
        """Index each tier by spelling key."""
        indexes = []
        for tier in self._tiers:
            index: dict[str, list[tuple[str, Label]]] = {}
            for alias, label in tier:
                index.setdefault(spelling_key(alias), []).append((alias, label))
            indexes.append(index)
        return indexes
