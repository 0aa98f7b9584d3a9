"""The report's counts: the rows of `summarize`, packed by group and period to save space."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NotRequired, TypedDict

from tftm.active.unmatched import find_unmatched
from tftm.counting.breakdown import break_down
from tftm.counting.count_table import Row, summarize
from tftm.data.texts import Texts, n_texts
from tftm.errors import UserError, logger
from tftm.estimators.base import TopicModel


class Tally(TypedDict):
    """The counts in one set of texts: all of them, a group, or one period of either."""

    name: NotRequired[str]  # the group's; a period has none
    size: int
    unlabelled: int
    counts: dict[int, list[int | None]]  # [counted, estimate, low, high] by label number
    periods: NotRequired[list[Tally]]


class ReportCounts(TypedDict):
    by: str  # what the groups are, such as "ward"
    period: str  # the length of a period, such as "month"
    groups: list[Tally]  # the tally of all texts comes first
    periods: list[str]
    counts_missing: NotRequired[str]  # why there are no counts


class CountOptions(NamedTuple):
    """How the counts are divided, as `Report` describes."""

    by: object
    by_name: str | None
    dates: Iterable[object] | None
    period: str
    day_first: bool | None


def count_texts(
    model: TopicModel,
    texts: Texts,
    labels: object,
    groups: Iterable[object] | None,
    options: CountOptions,
) -> ReportCounts:
    """Tally all the texts, and then each group. Every tally holds one for each period."""
    by, dates = _reusable(options.by), _reusable(options.dates)
    period, day_first = options.period, options.day_first
    by_name = str(options.by_name or _name_of(by))
    try:
        rows = summarize(
            model, texts, labels, by, groups=groups, dates=dates, period=period, day_first=day_first
        )
    except UserError as error:
        # This raises again if the options are wrong. If only the model cannot count, go on.
        break_down(n_texts(texts), len(model.classes_), by, dates, period, day_first)
        logger.warning("The report has no counts: %s", error)
        return {
            "by": by_name,
            "period": period,
            "groups": [],
            "periods": [],
            "counts_missing": str(error),
        }

    n_subjects = len({row.get("label", row.get("topic")) for row in rows})
    sets = [rows[start : start + n_subjects] for start in range(0, len(rows), n_subjects)]
    periods = [""]
    if dates is not None:
        periods = list(dict.fromkeys(set_rows[0]["period"] for set_rows in sets))
    tallies: list[Tally] = []
    for start in range(0, len(sets), len(periods)):
        whole, *parts = sets[start : start + len(periods)]
        tally: Tally = {"name": whole[0]["group"], **_tally(whole, overall=not tallies)}
        tallies.append(tally | {"periods": [_tally(part, overall=False) for part in parts]})
    return {"by": by_name, "period": period, "groups": tallies, "periods": periods[1:]}


def count_unmatched(
    model: TopicModel, texts: Texts, labels: object, min_documents: int
) -> dict[str, object] | None:
    """Describe the texts that fit no label, or return None if there is nothing to say."""
    unmatched = find_unmatched(model, texts, labels, min_documents=min_documents)
    if not (unmatched.rows or unmatched.words):
        return None
    return {
        "count": len(unmatched.rows),
        "among": unmatched.n_texts,
        "doubtful": len(unmatched.doubtful_rows),
        "words": [
            {"word": word, "texts": len(rows), "expected": expected}
            for word, rows, expected in unmatched.words
        ],
    }


def _reusable[T](values: T) -> T | list[object]:
    """Turn an iterator into a list, since the values may be read twice."""
    return list(values) if isinstance(values, Iterator) else values


def _name_of(by: Any) -> str:
    """Return the column names of a mapping or a DataFrame, or the name of a Series."""
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        return " / ".join(map(str, getattr(by, "column_names", by)))
    return getattr(by, "name", None) or "group"


def _tally(rows: list[Row], overall: bool) -> Tally:
    """Pack one set's rows. Zero counts are left out, to keep the page small."""
    counts = {}
    for number, row in enumerate(rows):
        if "topic" in row:
            cells = [row[key] for key in ("main_topic_of", "main_topic_of", "low", "high")]
        else:
            cells = [row[key] for key in ("counted", "estimate", "low", "high")]
        # The overall tally lists weak labels too, which is how the page knows them.
        if cells[0] or (cells[3] and (overall or not row.get("weak"))):
            counts[number] = cells
    size = rows[0]["texts"]
    return {"size": size, "unlabelled": size - rows[0].get("labelled", size), "counts": counts}
