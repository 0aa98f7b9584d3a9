"""The rows of `summarize`, packed by group and period, and the texts that fit no label."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tftm.active.unmatched import find_unmatched
from tftm.counting.breakdown import break_down
from tftm.counting.count_table import Row, summarize
from tftm.data.texts import Texts, n_texts
from tftm.errors import UserError, logger
from tftm.estimators.base import TopicModel

# Some texts' size, how many are unlabelled, and counts: {number: [counted, estimate, low, high]}.
type Tally = dict[str, Any]


class Split(NamedTuple):
    """How the counts are divided, as `Report` describes."""

    by: Any
    by_name: str | None
    dates: Iterable[Any] | None
    period: str
    day_first: bool | None


def count_texts(
    model: TopicModel, texts: Texts, given: Any, groups: Any, split: Split
) -> dict[str, Any]:
    """A tally of all texts, then of each value of `by`. Each holds one for every period."""
    by, dates = _reusable(split.by), _reusable(split.dates)
    options: dict[str, Any] = {"dates": dates, "period": split.period, "day_first": split.day_first}
    names = {"by": str(split.by_name or _name_of(by)), "period": split.period}
    try:
        rows = summarize(model, texts, given, by, groups=groups, **options)
    except UserError as error:
        # A fault in the options is raised again here. A model that cannot count is no fault.
        break_down(n_texts(texts), len(model.classes_), by, **options)
        logger.warning("The report has no counts: %s", error)
        return names | {"groups": [], "periods": [], "counts_missing": str(error)}

    n_subjects = len({row.get("label", row.get("topic")) for row in rows})
    sets = [rows[start : start + n_subjects] for start in range(0, len(rows), n_subjects)]
    periods = list(dict.fromkeys(own[0]["period"] for own in sets)) if dates is not None else [""]
    found: list[Tally] = []
    for start in range(0, len(sets), len(periods)):
        whole, *parts = sets[start : start + len(periods)]
        tally = {"name": whole[0]["group"], **_tally(whole, overall=not found)}
        found.append(tally | {"periods": [_tally(part, overall=False) for part in parts]})
    return names | {"groups": found, "periods": periods[1:]}


def count_unmatched(
    model: TopicModel, texts: Texts, given: Any, min_documents: int
) -> dict[str, Any] | None:
    """None where there is nothing to say, as when every text has labels from people."""
    found = find_unmatched(model, texts, given, min_documents=min_documents)
    if not (found.rows or found.words):
        return None
    return {
        "count": len(found.rows),
        "among": found.n_texts,
        "doubtful": len(found.doubtful_rows),
        "words": [
            {"word": word, "texts": len(rows), "expected": expected}
            for word, rows, expected in found.words
        ],
    }


def _reusable(values: Any) -> Any:
    return list(values) if isinstance(values, Iterator) else values


def _name_of(by: Any) -> str:
    """A mapping or a DataFrame names its columns, and a Series itself."""
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        return " / ".join(map(str, getattr(by, "column_names", by)))
    return getattr(by, "name", None) or "group"


def _tally(rows: list[Row], overall: bool) -> Tally:
    """Counts of nothing are left out, to keep the page small."""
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
