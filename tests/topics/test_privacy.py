import numpy as np
import pytest

import tftm
from tftm.runtime.workers import WorkerGroup

MESSAGE = "Zbigniewicz left the soup cold on the ward"
COPIES = {
    "replies": [MESSAGE, f"RE: {MESSAGE}", f"FW: {MESSAGE}"],
    "short replies": [f"{start} Zbigniewicz was rude" for start in ("", "RE:", "FW:", "Fwd: RE:")],
    "references": [f"{MESSAGE}, ref AB{number} of {number + 7}" for number in range(4000, 4040)],
    "quoted": [
        MESSAGE,
        f"Please look into this today. > {MESSAGE}",
        f"{MESSAGE} Sent from my phone",
    ],
}
DIFFERENT = [MESSAGE, "My dinner never came, said Zbigniewicz", "Zbigniewicz cooks tasty porridge"]


def shown(model, label):
    return [word for word, _ in model.top_terms(label, 1000)]


def trained(sample, texts, labels, **options):
    model = tftm.LabeledLDA(scorer="cosine", sweeps=10)
    return model.fit([*sample.texts, *texts], [*sample.labels, *labels], **options)


@pytest.mark.parametrize("kind", COPIES)
def test_near_copies_of_one_text_make_no_word_public(sample, kind):
    model = trained(sample, COPIES[kind], [["food"]] * len(COPIES[kind]))
    assert "zbigniewicz" in model.terms_ and "zbigniewicz" not in shown(model, "food")
    assert "zbigniewicz" not in tftm.Report(model, sample.texts[:9]).html.lower()
    topics = tftm.LDA(n_topics=1, sweeps=0).fit([*sample.texts, *COPIES[kind]])
    assert "zbigniewicz" not in shown(topics, 0)


def test_three_different_texts_do(sample):
    assert "zbigniewicz" in shown(trained(sample, DIFFERENT, [["food"]] * 3), "food")


def test_a_term_needs_three_texts_of_the_label_itself(sample):
    model = trained(sample, ["The nurse gave me cold soup and a bill"], [["complaint"]])
    assert shown(model, "complaint") == [] and "nurse" in shown(model, "nursing")
    assert "nurse" in dict(model.top_terms("complaint", min_documents=1))


def test_copies_on_other_workers_do_not_count(sample):
    class Triplets(WorkerGroup):
        """Three workers that hold the same texts."""

        size = 3

        def sum(self, values):
            return 3 * np.asarray(values)

        def gather(self, value):
            return [value] * 3

    model = trained(sample, [MESSAGE], [["food"]], team=Triplets())
    assert "zbigniewicz" not in shown(model, "food") and "food" in shown(model, "food")
