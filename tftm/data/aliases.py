"""Finding the label that a name, a notation or another spelling stands for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tftm.data.spelling import URI, choose_spellings, spelling_key, tidy
from tftm.errors import UserError

type Label = str | int | float
type Tier = Sequence[tuple[str, Label]]  # aliases, each with a label that it stands for

_OWNERS_SHOWN = 5


class Aliases:
    """The labels themselves come first, and then each tier: the first that has a name decides."""

    def __init__(self, labels: Iterable[Label], tiers: Iterable[Tier] = ()) -> None:
        self._labels = {str(label): label for label in labels}
        self._tiers = [list(self._labels.items()), *tiers]

    def __iter__(self) -> Iterator[str]:
        """Everything that stands for a label."""
        return (alias for tier in self._tiers for alias, _ in tier)

    def find(self, written: Label, strict: bool = True) -> Label | None:
        """A name that several labels share is an error, or without `strict` stands for none."""
        name = tidy(str(written))
        name = name.strip("<>") if URI.fullmatch(name) else name
        if name in self._labels:
            return self._labels[name]
        for index in filter(None, self._indexes):
            alike = index.get(spelling_key(name), [])
            exact = [label for alias, label in alike if alias == name]
            owners = list(dict.fromkeys(exact or [label for _, label in alike]))
            if len(owners) > 1 and strict:
                raise UserError(
                    f"{name!r} is a name of {len(owners)} labels; in its place, write the one that "
                    f"is meant: {', '.join(map(str, owners[:_OWNERS_SHOWN]))}"
                )
            if owners:
                return owners[0] if len(owners) == 1 else None
        return None

    def choose_labels(
        self, counts: Mapping[Any, int], known: Iterable[Label] = (), strict: bool = True
    ) -> dict[Any, Any]:
        """Map what was written to the label that it names, or else as `choose_spellings` does."""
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
        indexes = []
        for tier in self._tiers:
            index: dict[str, list[tuple[str, Label]]] = {}
            for alias, label in tier:
                index.setdefault(spelling_key(alias), []).append((alias, label))
            indexes.append(index)
        return indexes
