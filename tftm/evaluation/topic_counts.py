"""How many texts have each topic as their main one, with a 90% interval. See docs/counts.md."""

import numpy as np
from scipy import sparse, special

from tftm.core.documents import Documents
from tftm.scoring.model import FittedModel

_TEXTS_A_BATCH = 10_000
_Z = special.ndtri(0.95)


def topic_counts(
    model: FittedModel, documents: Documents, members: sparse.csr_array
) -> dict[str, np.ndarray]:
    """[sets, topics] columns. A text with no known word has no topics, and adds to no mean."""
    shape = (members.shape[0], len(model.labels))
    main, shares = np.zeros(shape, np.int64), np.zeros(shape)
    for start in range(0, len(documents), _TEXTS_A_BATCH):
        rows = slice(start, start + _TEXTS_A_BATCH)
        ranked = model.rank(documents[rows], top_k=1)
        main += (members[:, rows] @ ranked.chosen(shape[1])).toarray()
        shares += members[:, rows] @ (
            model.topics.proportions(documents[rows]) * ranked.n_chosen[:, None]
        )
    sizes = members.sum(1)[:, None]
    # Wilson's interval, in texts, and rounded outward.
    middle = main + _Z**2 / 2
    reach = _Z * np.sqrt(main * (sizes - main) / np.maximum(sizes, 1) + _Z**2 / 4)
    low, high = (sizes * end / (sizes + _Z**2) for end in (middle - reach, middle + reach))
    return {
        "main_topic_of": main,
        "mean_share": (shares / np.maximum(main.sum(1, keepdims=True), 1)).round(4),
        "low": np.floor(low.round(6)).astype(np.int64),
        "high": np.ceil(high.round(6)).astype(np.int64),
    }
