import pytest

from experiments import paper, paper_conditions, paper_setup


@pytest.fixture
def stories(sample, monkeypatch):
    """The bundled sample stands in for Reuters, with a pipeline that needs no download."""
    monkeypatch.setitem(paper_setup.PIPELINE, "word_forms", "stem")
    monkeypatch.setitem(paper_setup.PIPELINE, "stop_words", "builtin")
    labelled = [pair for pair in zip(sample.texts, sample.labels, strict=True) if pair[1]]
    return [paper_setup.Story(*pair, row % 4 > 0) for row, pair in enumerate(labelled)]


@pytest.mark.slow
def test_the_table_has_a_measured_row_for_each_method(stories, monkeypatch, capsys):
    monkeypatch.setattr(paper, "METHODS", (paper.METHODS[0], paper.METHODS[-1]))
    monkeypatch.setattr(paper, "CHAINS", {"l-lda": {}, "no-sweeps": {"sweeps": 0}})
    monkeypatch.setattr(paper, "RATIOS", (10,))
    paper.compare([stories], sweeps=5, logdir=None)
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    precisions = [float(row[2]) for row in rows if row[0] in ("| L-LDA", "| No sweeps, Φ′")][:2]
    assert len(precisions) == 2
    assert all(30 < value < 100 for value in precisions)


def test_every_weighting_agrees_with_the_equations_in_numpy(stories):
    tests, model = paper_setup.side(stories, False), paper_setup.fit(stories, sweeps=5)
    found = [model.score(*tests)]
    others = [
        paper_setup.fit(stories, sweeps=5, term_weighting=name)
        for name in ("tfitf", "tfitf-weight")
    ]
    found += [other.score(*tests) for other in others]
    direct = paper_conditions.precisions(model, stories, paper_conditions.Reading())
    assert found == pytest.approx(direct)
