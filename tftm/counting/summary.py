"""Everything that `tftm summarize` reports, computed from one tokenisation of the texts."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from tftm.active.unmatched import Unmatched, unmatched_among
from tftm.counting.breakdown import break_down
from tftm.counting.count_table import Row, count_rows, truth_if_supervised
from tftm.data.texts import as_string, as_texts, n_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.io.writers.result_tables import ResultTable, write_tables
from tftm.runtime.files import PathLike

_SHARE_COLUMNS = ("share", "share_low", "share_high", "mean_share")
_SHARE_DECIMALS = 6
_MAX_TEXT_LENGTH = 16_000  # characters, which fit in Excel's cell even if all are emoji


class Summary:
    """Label counts, and the texts that fit no label. The arguments are as for `summarize`.

    Attributes:
        rows: `summarize`'s rows, with the labels' names and notations if the model has them.
    """

    def __init__(
        self,
        model: TopicModel,
        texts: object,
        labels: object = None,
        by: object = None,
        *,
        groups: Iterable[object] | None = None,
        dates: Iterable[object] | None = None,
        period: str = "month",
        day_first: bool | None = None,
    ) -> None:
        fitted, texts = model.fitted_, as_texts(texts)
        self._model, self._texts = fitted, texts
        sets = break_down(n_texts(texts), len(fitted.labels), by, dates, period, day_first)
        self._documents = fitted.read(texts)
        self._truth = truth_if_supervised(fitted, labels, n_texts(texts))
        self.rows = count_rows(
            fitted, texts, self._documents, self._truth, sets, groups, with_names=True
        )

    @cached_property
    def unmatched(self) -> Unmatched | None:
        """The result of `find_unmatched`, or None for an unsupervised model."""
        if self._truth is None:
            return None
        return unmatched_among(self._model, self._texts, self._documents, self._truth)

    def rounded_rows(self) -> list[Row]:
        """Return `rows` with the shares rounded, as they are printed and written."""
        return [
            row | {key: round(row[key], _SHARE_DECIMALS) for key in _SHARE_COLUMNS if row.get(key)}
            for row in self.rows
        ]

    def write(
        self, path: PathLike, ids: Iterable[object] | None = None, overwrite: bool = False
    ) -> None:
        """Write the counts to a .csv, .tsv, .json or .xlsx file.

        A workbook also lists the texts that fit no label, in full, and the words that they share.

        Args:
            path: Its suffix sets the format.
            ids: One for each text. By default they are numbered from 1.
            overwrite: Replace a file even if it is not an unedited earlier output.
        """
        size = len(self._documents)
        names = range(1, size + 1) if ids is None else list(ids)
        if len(names) != size:
            raise UserError(f"there are {size:,} texts, but `ids` has {len(names):,} values")
        counts = ResultTable("Counts", list(self.rows[0]), self.rounded_rows(), _SHARE_COLUMNS)
        write_tables(path, counts, self._unmatched_sheets(names), overwrite)

    def _unmatched_sheets(self, ids: Sequence[object]) -> Iterable[ResultTable]:
        if not (unmatched := self.unmatched):
            return
        new_words: dict[int, list[str]] = {}
        for word in unmatched.new_words:
            for row in word.rows:
                new_words.setdefault(row, []).append(word.word)
        doubtful = set(unmatched.doubtful_rows)
        texts = [
            {
                "id": ids[row],
                "text": self._shown_text(row),
                "why": "has a label, but also a new word" if row in doubtful else "fits no label",
                "new_words": "; ".join(new_words.get(row, ())),
            }
            # A new theme's texts come first.
            for row in sorted(
                unmatched.rows + unmatched.doubtful_rows, key=lambda row: row not in new_words
            )
        ]
        yield ResultTable("No label", ["id", "text", "why", "new_words"], texts)
        words = [
            {"word": word, "texts": len(rows), "new": expected is not None, "expected": expected}
            for word, rows, expected in unmatched.words
        ]
        yield ResultTable("Their words", ["word", "texts", "new", "expected"], words)

    def _shown_text(self, row: int) -> str:
        text = as_string(self._texts[row]) if isinstance(self._texts, list) else ""
        return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…"
