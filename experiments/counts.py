"""How near `summarize` comes to true counts, and how often its intervals hold. See docs/results.md.

Each draw takes 3,000 texts of a corpus's training file, whose labels are all known, and hides most.
"""

import gzip
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
from absl import app, flags

import tftm
from experiments.tables import print_table

FLAGS = flags.FLAGS
TEXTS, NEW_TEXTS, Z = 3000, 1000, NormalDist().inv_cdf(0.95)
type Record = dict[str, Any]


def read(folder: Path, split: str = "train") -> list[Record]:
    with gzip.open(folder / f"{split}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def column(records: Sequence[Record], key: str) -> list[Any]:
    return [record[key] for record in records]


def tally(lists: Sequence[Sequence[str]]) -> Counter[str]:
    return Counter(label for labels in lists for label in labels)


def with_sample(labelled: list[Record], others: list[Record]) -> np.ndarray:
    """A row for each label that was given: the true count, our error, that of scaling the sample
    up, whether our interval holds, its width, and that of Wilson's for a finite population."""
    records, size = labelled + others, len(labelled)
    texts, given = column(records, "text"), column(labelled, "labels") + [None] * len(others)
    true, found = tally(column(records, "labels")), []
    z = Z * (1 - size / len(records)) ** 0.5
    # Counting fits again on the labelled rows alone, so a first fit on all would only take time.
    model = tftm.LabeledLDA().fit(texts[:size], given[:size])
    for row in tftm.summarize(model, texts, given):
        count, share = true[row["label"]], row["counted"] / size
        wilson = (
            2 * z * (share * (1 - share) / size + (z / size / 2) ** 2) ** 0.5 / (1 + z**2 / size)
        )
        errors = abs(row["estimate"] - count), abs(share * len(records) - count)
        holds = row["low"] <= count <= row["high"]
        found.append([count, *errors, holds, row["high"] - row["low"], wilson * len(records)])
    return np.array(found)


def random_rows(records: list[Record], size: int, draws: int) -> list[str]:
    found = []
    for seed in range(draws):
        drawn = [
            records[row] for row in np.random.default_rng(seed).permutation(len(records))[:TEXTS]
        ]
        found.append(with_sample(drawn[:size], drawn[size:]))
    _, ours, scaled, holds, width, binomial = np.vstack(found).mean(0)
    return [f"{size:,}", f"{ours / scaled:.2f}", f"{holds:.0%}", f"{width / binomial:.2f}"]


def hard_rows(records: list[Record]) -> list[str]:
    sides = ([each for each in records if bool(each["hard"]) is hard] for hard in (True, False))
    count, ours, scaled, holds, *_ = with_sample(*sides).mean(0)
    return [f"{ours / count:.1%}", f"{scaled / count:.1%}", f"{holds:.0%}"]


def new_files(records: list[Record], size: int, draws: int) -> Iterator[list[str]]:
    """No text of the new file is labelled. In some files, one label is three times as common."""
    found: dict[str, list[list[float]]] = {
        "as in training": [],
        "one label tripled": [],
        "that label": [],
        "files of 100": [],
    }
    for seed in range(draws):
        generator = np.random.default_rng(seed)
        drawn = [records[row] for row in generator.permutation(len(records))]
        training, rest = drawn[:size], drawn[size:]
        model = tftm.LabeledLDA().fit(column(training, "text"), column(training, "labels"))
        found["as in training"] += _without_labels(model, rest[:NEW_TEXTS]).values()
        for start in range(0, NEW_TEXTS, 100):
            found["files of 100"] += _without_labels(model, rest[start : start + 100]).values()
        shares = {label: uses / size for label, uses in tally(column(training, "labels")).items()}
        for label in generator.permutation(
            sorted(each for each in shares if 0.02 < shares[each] < 0.25)
        )[:3]:
            having = [each for each in rest if label in each["labels"]][
                : round(3 * shares[label] * NEW_TEXTS)
            ]
            lacking = [each for each in rest if label not in each["labels"]]
            others = round(len(having) * (1 / (3 * shares[label]) - 1))
            rows = _without_labels(model, having + lacking[:others])
            found["one label tripled"] += rows.values()
            found["that label"].append(rows[label])
    for case, cells in found.items():
        ours, counting, holds = np.mean(cells, 0)
        yield [f"{size:,}", case, f"{ours / counting:.2f}", f"{holds:.0%}"]


def _without_labels(model: tftm.LabeledLDA, records: list[Record]) -> dict[str, list[float]]:
    """By label: our error, that of counting the suggestions, and whether our interval holds."""
    texts, true = column(records, "text"), tally(column(records, "labels"))
    suggested, found = tally(model.predict(texts)), {}
    for row in tftm.summarize(model, texts):
        label, count = row["label"], true[row["label"]]
        holds = row["low"] <= count <= row["high"]
        found[label] = [abs(row["estimate"] - count), abs(suggested[label] - count), holds]
    return found


def main(_: Sequence[str]) -> None:
    corpora = {name: read(Path(FLAGS.corpora, name)) for name in FLAGS.only}
    if "sample" in FLAGS.parts:
        header = [
            "Corpus",
            "Labelled rows",
            "Error / scaling up's",
            "Intervals hold",
            "Width / binomial",
        ]
        rows = (
            [name, *random_rows(corpora[name], size, FLAGS.draws)]
            for name in corpora
            for size in (200, 500, 1000)
        )
        print_table("Random labelled rows", header, rows)
    if "hard" in FLAGS.parts:
        hard = ([name, *hard_rows(own)] for name, own in corpora.items() if "hard" in own[0])
        print_table(
            "Rows picked as hard", ["Corpus", "Error", "Scaling up's", "Intervals hold"], hard
        )
    if "new" in FLAGS.parts:
        header = ["Corpus", "Training rows", "New file", "Error / counting's", "Intervals hold"]
        draws = max(FLAGS.draws // 4, 1)
        rows = (
            [name, *row]
            for name in corpora
            for size in (300, 1000)
            for row in new_files(corpora[name], size, draws)
        )
        print_table("No labelled rows", header, rows)


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("only", ["nhs_themes", "goemotions", "reuters"], "The corpora to use.")
    flags.DEFINE_list("parts", ["sample", "hard", "new"], "The tables to print.")
    flags.DEFINE_integer("draws", 20, "How many draws; a quarter as many for new files.")
    app.run(main)
