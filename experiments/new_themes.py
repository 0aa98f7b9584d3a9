"""Whether `find_unmatched` notices a theme that training lacked. See docs/results.md.

Every text with the theme is withheld from training, and such texts make up a tenth of a new file.
A corpus's two files are pooled and shuffled, as Reuters' later one has new subjects of its own.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags

import tftm
from experiments.counts import Record, column, read, tally
from experiments.tables import print_table

FLAGS = flags.FLAGS
TRAINING_TEXTS, NEW_TEXTS = 3000, 1000
LEAST_TEXTS = 50  # of a theme that is tried


class Trial(NamedTuple):
    n_texts: int
    unmatched: float  # the share of texts that fit no label
    unmatched_without: float  # the same, without the theme
    own_words: list[str]  # new words, most of whose texts have the theme
    other_words: list[str]  # the other new words
    false_alarms: list[bool]  # in the file without the theme, and with a known label tripled


def withhold(records: list[Record], theme: str, seed: int = 0) -> Trial:
    generator = np.random.default_rng(seed)
    records = [records[row] for row in generator.permutation(len(records))]
    having, lacking = _with(records, theme)[: NEW_TEXTS // 10], _without(records, theme)
    training, others = lacking[:TRAINING_TEXTS], lacking[TRAINING_TEXTS:][: 3 * NEW_TEXTS]
    usual = others[: 9 * len(having)]
    model = tftm.LabeledLDA().fit(column(training, "text"), column(training, "labels"))
    found, *null = (
        tftm.find_unmatched(model, column(file, "text"))
        for file in (having + usual, usual, _one_tripled(others, generator))
    )
    is_own = {word: np.median(rows) < len(having) for word, rows, _ in found.new_words}
    return Trial(
        found.n_texts,
        len(found.rows) / found.n_texts,
        len(null[0].rows) / null[0].n_texts,
        [word for word in is_own if is_own[word]],
        [word for word in is_own if not is_own[word]],
        [bool(each.new_words) for each in null],
    )


def _with(records: list[Record], label: str) -> list[Record]:
    return [record for record in records if label in record["labels"]]


def _without(records: list[Record], label: str) -> list[Record]:
    return [record for record in records if label not in record["labels"]]


def _one_tripled(records: list[Record], generator: np.random.Generator) -> list[Record]:
    counts = tally(column(records, "labels"))
    common = [label for label, count in counts.most_common() if count < len(records) / 4][:6]
    label = common[generator.integers(len(common))]
    return _with(records, label) + _without(records, label)[: len(records) // 3 - counts[label]]


def trials(folder: Path, most: int) -> Iterator[tuple[str, Trial]]:
    """For themes drawn at random, of those that under a tenth of the texts have."""
    records = read(folder) + read(folder, "test")
    counts = tally(column(records, "labels"))
    themes = sorted(each for each in counts if LEAST_TEXTS <= counts[each] < len(records) / 10)
    for seed, theme in enumerate(np.random.default_rng(0).permutation(themes)[:most].tolist()):
        yield theme, withhold(records, theme, seed)


def main(_: Sequence[str]) -> None:
    header = ["Theme", "Texts", "No label", "Without it", "Its words", "Others", "False alarms"]
    for name in FLAGS.only:
        rows = (
            [
                theme,
                f"{trial.n_texts:,}",
                f"{trial.unmatched:.0%}",
                f"{trial.unmatched_without:.0%}",
                ", ".join(trial.own_words[:5]),
                ", ".join(trial.other_words),
                f"{sum(trial.false_alarms)} of {len(trial.false_alarms)}",
            ]
            for theme, trial in trials(Path(FLAGS.corpora, name), FLAGS.themes)
        )
        print_table(name, header, rows)


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("only", ["nhs_themes", "clinc150", "reuters"], "The corpora to use.")
    flags.DEFINE_integer("themes", 12, "How many themes of each to withhold, one at a time.")
    app.run(main)
