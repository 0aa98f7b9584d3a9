"""What tftm's accuracy is compared with. Each gives [test texts, labels] scores."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

_ABSENT = -3.0  # the margin of a label with no example


class LinearSvm:
    """Sublinear tf-idf and one `LinearSVC` a label."""

    def __init__(self, train: list[str], truth: sparse.csr_array, test: list[str]) -> None:
        vectorizer = TfidfVectorizer(sublinear_tf=True)
        self._train, self._test = vectorizer.fit_transform(train), vectorizer.transform(test)
        self._truth = truth.toarray() > 0

    def margins(self, cost: float) -> np.ndarray:
        return _margins(self._train, self._truth, self._test, cost)

    def probabilities(self, cost: float) -> np.ndarray:
        """Platt's scaling: a sigmoid for each label, fitted on 5-fold out-of-fold margins."""
        train, truth, result = self._train, self._truth, self.margins(cost)
        held_out = np.zeros(truth.shape)
        for kept, left in KFold(5, shuffle=True, random_state=0).split(truth):
            held_out[left] = _margins(train[kept], truth[kept], train[left], cost)
        for label, (margins, right) in enumerate(zip(held_out.T, truth.T, strict=True)):
            positives, negatives = right.sum(), (~right).sum()
            target = np.where(right, (positives + 1) / (positives + 2), 1 / (negatives + 2))
            sigmoid = LogisticRegression(alpha=1e-4).fit(
                np.tile(margins, 2)[:, None],
                np.repeat([1, 0], len(right)),
                sample_weight=np.concatenate([target, 1 - target]),
            )
            result[:, label] = sigmoid.predict_proba(result[:, [label]])[:, 1]
        return result


def tomotopy_scores(
    train: list[str], truth: sparse.csr_array, test: list[str], seed: int
) -> np.ndarray:
    """`PLDAModel` with its defaults and 200 sweeps, on words less English stop words."""
    import tomotopy

    words_of = CountVectorizer(stop_words="english").build_analyzer()
    model = tomotopy.PLDAModel(seed=seed)
    for text, labels in zip(train, truth.tolil().rows, strict=True):
        if words := words_of(text):
            model.add_doc(words, labels=list(map(str, labels)))
    model.train(200, workers=1)
    documents = [model.make_doc(words_of(text) or ["-"]) for text in test]
    scores = np.zeros((len(test), truth.shape[1]))
    scores[:, list(map(int, model.topic_label_dict))] = model.infer(documents, workers=1)[0]
    return np.nan_to_num(scores)


def _margins(
    train: sparse.csr_matrix, truth: np.ndarray, test: sparse.csr_matrix, cost: float
) -> np.ndarray:
    margins = np.full((test.shape[0], truth.shape[1]), _ABSENT)
    for label in np.flatnonzero(truth.any(0) & ~truth.all(0)):
        svm = LinearSVC(C=cost, random_state=0).fit(train, truth[:, label])
        margins[:, label] = svm.decision_function(test)
    return margins
