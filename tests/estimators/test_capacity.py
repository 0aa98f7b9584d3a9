import numpy as np
import pytest
from scipy import sparse

import tftm
from tftm.runtime import memory
from tftm.training import distributed, supervised

WORDS = ["word"] * 1000


@pytest.mark.parametrize(
    "texts",
    [
        [" ".join(WORDS)] * 100,
        ["字" * 8000] * 100,
        [WORDS] * 100,
        sparse.csr_array(np.full((100, 2), 500)),
    ],
    ids=["strings", "no spaces", "tokens", "counts"],
)
def test_too_many_words_are_refused_before_they_are_read(texts, monkeypatch):
    needed = distributed.ranker_bytes(100_000, 100)
    monkeypatch.setattr(memory, "usable_bytes", lambda: 1.1 * needed)
    distributed.check_ranker_fits(texts)
    monkeypatch.setattr(memory, "usable_bytes", lambda: 0.9 * needed)
    monkeypatch.delattr(supervised, "tokenize_labelled")
    with pytest.raises(tftm.UserError, match=r"fit on 100 texts would need .* scorer cosine"):
        tftm.LabeledLDA().fit(texts, ["a", "b"] * 50)
