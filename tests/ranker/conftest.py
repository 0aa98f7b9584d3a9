import numpy as np
import pytest

import tftm

KEYWORDS = {
    "farm": ["wheat", "barley", "harvest"],
    "money": ["bank", "loan", "interest"],
    "sea": ["ship", "harbour", "cargo"],
    "sky": ["pilot", "runway", "cloud"],
}
FILLER = [f"filler{number}" for number in range(60)]


@pytest.fixture(scope="session")
def made_up():
    """Makes texts that hold two keywords of each of their labels, among filler."""

    def make(size, seed=0, sizes=(1, 2)):
        generator, texts, labels = np.random.default_rng(seed), [], []
        for _ in range(size):
            own = sorted(generator.permutation(list(KEYWORDS))[: generator.choice(sizes)].tolist())
            words = [word for label in own for word in generator.choice(KEYWORDS[label], 2)]
            texts.append(" ".join(generator.permutation([*words, *generator.choice(FILLER, 6)])))
            labels.append(own)
        return texts, labels

    return make


@pytest.fixture(scope="session")
def model(made_up):
    return tftm.LabeledLDA(sweeps=0).fit(*made_up(200))
