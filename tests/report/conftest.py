import json
import re

import pytest

import tftm


@pytest.fixture(scope="package")
def contents_of():
    def read(report):
        return json.loads(re.search(r'type="application/json">(.*?)</script>', report.html)[1])

    return read


@pytest.fixture(scope="package")
def corpus(sample):
    """The sample, then a text with a name, a mislabelled one, and some that resemble markup."""
    extra = [
        ("Zebulon Quackenbush said that the soup was cold.", ["seen once"]),
        ("The food was cold, and the meals and the menu were tasteless food.", ["cost"]),
        *[
            (f"😀😀 </script><script>alert({n})</script> <!-- <img src=x> giraffe $data", [label])
            for n in range(3)
            for label in ["<script>alert('label')</script>"]
        ],
        *[(f"الطعام بارد جدا {n} 食事が冷たい", ["طعام 食事 Émile"]) for n in range(3)],
    ]
    texts, labels = zip(*extra, strict=True)
    return [*sample.texts, *texts], [*sample.labels, *labels]


@pytest.fixture(scope="package")
def model(corpus):
    return tftm.LabeledLDA(sweeps=20, extra_stop_words=["Rumpelstiltskin"]).fit(*corpus)


@pytest.fixture(scope="package")
def quoting_report(model, corpus):
    wards = [("<b>east</b>", "west")[row % 2] for row in range(len(corpus[0]))]
    return tftm.Report(model, *corpus, by=wards, by_name="<i>ward", examples=3)


@pytest.fixture(scope="package")
def topic_model(sample):
    return tftm.LDA(n_topics=5, sweeps=20).fit(sample.texts).rename({1: "meals"})
