"""Every speed and memory figure of docs/speed.md. Run nothing beside it.

--corpora names a folder of corpora, each a folder with train.jsonl.gz and test.jsonl.gz. The races
need reuters, bibtex and codiesp_es among them, those that speed_fits.py names, and
`pip install ".[peers]"`.
"""

import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from absl import app, flags

from experiments.generated import write_corpus
from experiments.speed_features import time_features
from experiments.tables import print_table
from experiments.timing import Process, run_tftm, shown

FLAGS = flags.FLAGS
RACES = ("labeled", "lda", "prediction", "process")
PARTS = (*RACES, "likelihood", "fits", "refits", "features", "scale", "extras")
LARGE = (100_000, 30, 200)  # the features' generated corpus: texts, words a text, labels
PROCESS_HEADER = ("Corpus", "Job", "Time", "Peak memory")


def race(corpora: Path, parts: list[str]) -> None:
    from experiments import speed_races as races

    rows = {
        "labeled": races.labeled_sweeps(corpora, FLAGS.repeats),
        "lda": races.lda_sweeps(corpora, FLAGS.repeats, shutil.which(FLAGS.mallet)),
        "prediction": races.prediction(corpora, FLAGS.repeats),
        "process": races.whole_process(corpora, FLAGS.repeats),
    }
    if wanted := [rows[part] for part in RACES if part in parts]:
        print_table("Side by side, on Reuters unless named", races.HEADER, chain(*wanted))
    if "likelihood" in parts:
        header = ("Corpus", "Blocked", "Sequential", "Difference")
        print_table("Joint log-likelihood a token", header, races.likelihoods(corpora))


def race_fits(corpora: Path, parts: list[str]) -> None:
    from experiments import speed_fits

    if "fits" in parts:
        names = [name for name in speed_fits.CORPORA if name in (FLAGS.only or [name])]
        rows = speed_fits.fits(corpora, names, FLAGS.repeats)
        print_table("A default fit from raw text (R-precision)", speed_fits.HEADER, rows)
    if "refits" in parts:
        print_table("A refit on 500 rows", speed_fits.REFIT_HEADER, speed_fits.refits(corpora))


def features(corpora: Path | None, scratch: Path) -> None:
    sources: dict[str, tuple] = {"sample": ("sample", "sample")}
    for folder in sorted(corpora.iterdir()) if corpora else ():
        if folder.is_dir():
            sources[folder.name] = (folder / "train.jsonl.gz", folder / "test.jsonl.gz")
    sources["large"] = (scratch / "train.jsonl", scratch / "test.jsonl")
    write_corpus(sources["large"][0], *LARGE)
    write_corpus(sources["large"][1], 20_000, *LARGE[1:], seed=1)
    columns = {}
    for name in FLAGS.only or sources:
        (scratch / name).mkdir()
        columns[name] = time_features(*sources[name], scratch / name)  # type: ignore[call-arg]
    names = next(iter(columns.values()))
    rows = ([name, *(cells[name] for cells in columns.values())] for name in names)
    print_table("Library calls cold / warm; commands' time and memory", ["", *columns], rows)


def scale(scratch: Path) -> Iterator[list[str]]:
    """Texts, their mean length and the number of labels; then how to train on them."""
    fixed = ("--sweeps=50",)
    cosine, topics = ("--scorer=cosine", *fixed), ("--method=lda", "--n_topics=20", *fixed)
    jobs: dict[str, tuple[tuple[int, int, int], list[tuple[str, ...]]]] = {
        "10M": ((100_000, 100, 1000), [cosine, topics]),
        "100M": ((1_000_000, 100, 1000), [cosine]),
        "100M-lda": ((1_000_000, 100, 1000), [topics]),
        "titles": ((200_000, 10, 30_000), [cosine]),
        "10M-ranker": ((100_000, 100, 1000), [()]),
        "100M-ranker": ((1_000_000, 100, 1000), [()]),
        "titles-ranker": ((200_000, 10, 30_000), [()]),
    }
    data, model, test = scratch / "data.jsonl", scratch / "model", scratch / "test.jsonl"
    for name in FLAGS.only or jobs:
        (n_texts, length, n_labels), trainings = jobs[name]
        write_corpus(data, n_texts, length, n_labels)
        write_corpus(test, 10_000, length, n_labels, seed=1)
        corpus = f"{n_texts:,} texts of {length} words, {n_labels:,} labels"
        for settings in trainings:
            runs = {
                f"`{' '.join(['train', *settings])}`": run_tftm("train", data, model, *settings)
            }
            runs["then `predict` 10,000 texts"] = run_tftm("predict", model, test, "--format=jsonl")
            if settings == cosine and length > 10:
                runs["then `predict` them all"] = run_tftm("predict", model, data, "--format=jsonl")
            yield from _process_rows(corpus, runs)
            corpus = ""


def extras(corpora: Path, scratch: Path) -> Iterator[list[str]]:
    """A whole thesaurus, and the encoder on a whole corpus. The features' table has small ones."""
    jobs = {
        "kirjasto_fi": ("vocabulary", corpora / "kirjasto_fi" / "vocabulary.tsv.gz"),
        "banking77": ("encoder", "english"),
    }
    for name, (flag, value) in jobs.items():
        train, test = (corpora / name / f"{part}.jsonl.gz" for part in ("train", "test"))
        model = scratch / f"{name}.tftm"
        runs = {
            f"`train --{flag}`": run_tftm("train", train, model, f"--{flag}={value}"),
            "then `predict` its test file": run_tftm("predict", model, test, "--format=jsonl"),
        }
        yield from _process_rows(name, runs)


def _process_rows(corpus: str, runs: dict[str, Process]) -> Iterator[list[str]]:
    for job, (seconds, megabytes) in runs.items():
        yield [corpus, job, shown(seconds), f"{megabytes:,.0f} MB"]
        corpus = ""


def main(_: list[str]) -> None:
    parts, corpora = FLAGS.parts, Path(FLAGS.corpora) if FLAGS.corpora else None
    if unknown := set(parts) - set(PARTS):
        raise app.UsageError(f"{unknown.pop()} is not one of {', '.join(PARTS)}")
    if set(parts) - {"features", "scale"}:
        if corpora is None:
            raise app.UsageError("the races need --corpora")
        if set(parts) & {*RACES, "likelihood"}:
            race(corpora, parts)
        if set(parts) & {"fits", "refits"}:
            race_fits(corpora, parts)
    with tempfile.TemporaryDirectory() as scratch:
        if "features" in parts:
            features(corpora, Path(scratch))
        if "scale" in parts:
            print_table("Generated corpora", PROCESS_HEADER, scale(Path(scratch)))
        if "extras" in parts and corpora:
            print_table("Large extras", PROCESS_HEADER, extras(corpora, Path(scratch)))


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "The folder of corpora.")
    flags.DEFINE_list("parts", list(PARTS), "What to measure.")
    flags.DEFINE_list(
        "only", None, "For fits and features, corpus names or large; for scale, rows such as 10M."
    )
    flags.DEFINE_integer("repeats", 3, "Rounds of each race.", lower_bound=1)
    flags.DEFINE_string("mallet", "mallet", "MALLET's program. It is left out if absent.")
    app.run(main)
