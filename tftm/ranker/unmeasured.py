"""The ranker's last steps when no text has a label, so that nothing can be fitted or measured.

A text gets the labels whose keywords it holds, unless all else speaks against them, and
its best label if anything speaks for that.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from tftm.data.documents import Documents
from tftm.data.rankings import Choice
from tftm.inference.scorer import State
from tftm.ranker import linear_stacker as blending
from tftm.ranker.decision import fit_floor
from tftm.ranker.fold_model import Judge
from tftm.ranker.linear_stacker import Ballots, fit_blend
from tftm.ranker.network import Network
from tftm.ranker.signals import SIGNALS, NameMatch

_TEXTS = 1000  # of the pool, which show what scores are usual
_CUT = 0.6
_WHOLE_FROM, _KEYWORD_LOG_ODDS = 0.7, 7.0
# A keyword was chosen to find its label's texts, and the label's own name was not. That
# counts for little, and for nothing beside an encoder, which reads names better.
_OWN_NAME_DISCOUNT = 0.25
_MOST_LABELS = 5
_ABOVE_BLANK = 0.8  # in log odds, how far a score must rise from that of a text with no words
_UNLISTED = 0.01


def unmeasured_state(judge: Judge, pool: Documents, signals: list[str], depth: int) -> State:
    texts = pool[np.arange(0, len(pool), len(pool) // _TEXTS + 1)]
    voters = [voter for name in signals for voter in SIGNALS[name].voters]
    labels, votes = judge.votes(texts, voters)
    blend = fit_blend(voters, Ballots(votes, labels >= 0, np.zeros(labels.shape, bool)))
    network = _network(signals)

    blank = texts[:1].keeping(np.zeros(texts.lengths[0], bool))
    if blank.vectors is not None:
        blank = replace(blank, vectors=0 * blank.vectors)
    lists = judge.shortlists(Documents.join([blank, texts]), blend, depth)
    best = network.probabilities(lists.inputs).numpy().max(1)
    floor = max(float(expit(logit(best[0]) + _ABOVE_BLANK)), fit_floor(best[1:]))
    return {
        "blend": blend,
        "network": network._asdict(),
        "choice": Choice(max(_CUT, floor), 1, _MOST_LABELS, floor=floor),
        "unlisted": _UNLISTED,
        "usual": np.zeros(1, np.float32),  # every text counts as familiar
    }


def _network(signals: list[str]) -> Network:
    """Its one hidden unit raises a label if the text holds the whole of one of its keywords."""
    sizes = [SIGNALS[name].n_inputs for name in signals]
    n_inputs = blending.N_INPUTS + sum(sizes)
    first = np.zeros((n_inputs, 1))
    if "names" in signals:
        start = blending.N_INPUTS + sum(sizes[: signals.index("names")])
        first[start + NameMatch.wholeness_input] = 1
        discount = 1 if "encoder" in signals else _OWN_NAME_DISCOUNT
        first[start + NameMatch.own_name_input] = -discount
    return Network(
        low=np.zeros(n_inputs),
        high=np.ones(n_inputs),
        first=first,
        offsets=np.array([-_WHOLE_FROM]),
        second=np.array([[_KEYWORD_LOG_ODDS / (1 - _WHOLE_FROM)]]),
        direct=np.zeros((n_inputs, 1)),
        intercept=np.zeros(1),
    )
