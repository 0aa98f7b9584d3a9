"""Files that a released tftm wrote must open whole. Never write them again with newer code."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tftm
from tftm.corpus import ReadOptions
from tftm.web.review import assistant
from tftm.web.review.session import Session
from tftm.web.review.sheet import Sheet

STORED = Path(__file__).parents[1] / "data"
FORMAT_2 = json.loads((STORED / "format-2.json").read_text("utf-8"))
OTHERS = ["few", "none", "encoder", "encoder-none", "cosine"]


@pytest.mark.parametrize(
    "name", ["all", "lda", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)
def test_a_model_of_format_2_answers_as_it_did(name, tmp_path):
    texts, expected = FORMAT_2["texts"], FORMAT_2[name]
    encoder = STORED / "format-2-tiny-bert" if "encoder" in name else None
    model = tftm.load(STORED / f"format-2-{name}.tftm", encoder)
    answers = model.suggest(texts, explain=True, n_words=3)
    # The encoder computes in bfloat16 on some CPUs.
    tolerance = 0.05 if encoder else 1e-4
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=tolerance)
    if not encoder:
        assert [answer.labels for answer in answers] == expected["labels"]
        assert [answer.reason for answer in answers] == expected["reasons"]
        words = [[[w.word for w in why.words] for why in a.explanations] for a in answers]
        assert words == expected["words"]
    assert [word for word, _ in model.top_terms(model.classes_[0], 5)] == expected["top_terms"]
    assert (getattr(model, "figures_", None) or {}).get("micro_f1") == expected["micro_f1"]

    model.save(tmp_path / "again")
    assert tftm.load(tmp_path / "again", encoder).suggest(texts) == model.suggest(texts)


def test_a_journal_of_format_1_opens_with_every_kind_of_event(tmp_path, monkeypatch):
    monkeypatch.setattr(assistant.Assistant, "_start", lambda *_: None)
    for file in STORED.glob("journal-1.*"):
        shutil.copyfile(file, tmp_path / file.name)
    with Session(Sheet(str(tmp_path / "journal-1.csv"), ReadOptions(), True)) as session:
        work, status = session.work, session.status()
        assert {type(event).__name__ for event in work.events.values()} == {
            "Answered", "Skipped", "LabelAdded", "LabelEdited", "LabelsMerged", "Undone",
            "Measured", "HandedOver",
        }  # fmt: skip
        assert work.labels() == [["Meals"], ["cost"], [], ["waiting", "Meals"], None, None]
        keywords = {each["name"]: each["keywords"] for each in session.labels()["labels"]}
        assert keywords == {"Meals": ["soup", "dinner"], "cost": ["price", "fee"], "waiting": []}
        assert (status["skipped"], status["curve"][0]["estimate"]) == (1, 0.75)
        assert work.handed_over == {"journal-1.labelled.csv"}
