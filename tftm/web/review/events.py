"""Everything that can happen to the work. Texts and labels go by their keys."""

from msgspec import Struct


class Event(Struct, tag=True):
    """Journals hold these under their class and field names, so those must not change."""


class Seen(Event, kw_only=True):
    text: str
    queue: str
    at_random: bool


class Answered(Seen, kw_only=True):
    labels: list[str]  # empty where none applies


class Skipped(Seen, kw_only=True):
    pass


class LabelAdded(Event):
    key: str
    name: str
    keywords: list[str]


class LabelEdited(Event):
    key: str
    name: str | None  # None leaves it as it is
    keywords: list[str] | None


class LabelsMerged(Event):
    key: str
    into: str


class Undone(Event):
    event: int


class Measured(Event):
    """A point of the accuracy curve."""

    n_labelled: int
    estimate: float
    low: float
    high: float
    n_rows: int


class HandedOver(Event):
    name: str  # of the spreadsheet


Change = Answered | Skipped | LabelAdded | LabelEdited | LabelsMerged  # which can be undone
AnyEvent = Change | Undone | Measured | HandedOver
