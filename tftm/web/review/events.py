"""The events that a review's journal stores. They refer to texts and labels by their keys."""

from msgspec import Struct


class Event(Struct, tag=True):
    """Journals store events under their class and field names, so those must not change."""


class Seen(Event, kw_only=True):
    """A text was shown in a queue, and the user answered or skipped it."""

    text: str
    queue: str
    at_random: bool


class Answered(Seen, kw_only=True):
    labels: list[str]  # empty where none applies


class Skipped(Seen, kw_only=True):
    """The user passed over a text without labelling it."""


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
    event: int  # the number of the event that is taken back


class Measured(Event):
    """The model's accuracy was estimated. This is one point of the page's curve."""

    n_labelled: int
    estimate: float
    low: float  # `low` and `high` bound a 90% interval.
    high: float
    n_rows: int  # how many texts drawn at random the estimate rests on


class HandedOver(Event):
    name: str  # of the spreadsheet


Change = Answered | Skipped | LabelAdded | LabelEdited | LabelsMerged  # These can be undone.
AnyEvent = Change | Undone | Measured | HandedOver
