"""Migrations of a model file's state from each released format to the next.

The string keys here are those of the old formats, so they must not follow renames in the code.
"""

from functools import reduce
from operator import add

import numpy as np

from tftm.runtime.archive import State
from tftm.text.inflections import Inflections

# Format 1's network took the five word signals, their five gaps, and then six other inputs.
_FORMAT_1_INPUTS = [0, 10, 5, 12, 1, 6, 15, 2, 7, 3, 8, 4, 9, 11, 14, 13]
# Format 2's network took these inputs by position: the linear stacker's, and then each signal's.
_FORMAT_2_FEATURES = {
    "linear": "linear linear.log_softmax linear.gap linear.log_expected_labels",
    "margin": "",
    "keywords": "keywords keywords.gap keywords.strength",
    "precision": "precision precision.gap",
    "topic_cosine": "topic_cosine topic_cosine.gap",
    "topic_ratio": "topic_ratio topic_ratio.gap",
    "cooccurrence": "cooccurrence",
    "label_frequency": "label_frequency",
    "text_length": "text_length",
    "guesses": "out_of_vocabulary_margin",
    "known_share": "known_share",
    "names": "names names.gap names.precision names.log_matches names.log_idf names.specificity "
    "names.is_own_name names.coverage names.prominence",
    "encoder": "name_vector name_vector.gap centre centre.gap kernel kernel.gap",
}


def from_format_1(old: State) -> State:
    """Regroup format 1's flat estimator attributes into the parts of a format 2 model."""
    settings, supervised = old["settings_"], "label_form_" in old
    topics_per_label, background = (
        settings.get("topics_per_label", 1),
        settings.get("background_topics", 0),
    )
    # Format 1 sorted the labels and stored a table's column order apart. Format 2 uses that order.
    order = np.array(old.get("column_order_") or range(len(old["classes_"])))
    topic_order = np.append(
        topics_per_label * order[:, None] + np.arange(topics_per_label),
        topics_per_label * len(order) + np.arange(background),
    )
    kind, scorer, scorer_state = "LDA", "proportions", {}
    if supervised:
        kind, scorer, scorer_state = "LabeledLDA", settings["scorer"], old["scorer_"]
    elif "anchors_" in old:
        kind, scorer = "CFSLDA", "context"
    dependencies = None
    if "psi_" in old:
        kind, psi = (
            "DependencyLDA",
            np.repeat(old["psi_"][..., order], topics_per_label, 2) / np.float32(topics_per_label),
        )
        if background:
            psi = np.pad(psi, [(0, 0), (0, 0), (0, background)], constant_values=1 / background) / 2
        dependencies = [psi, old["dependency_strength_"], settings["label_topic_prior"]]
    if metrics := old.get("figures_"):
        metrics["by_label"] = [metrics["by_label"][label] for label in order]
    return {
        "kind": kind,
        "settings": settings,
        "lexicon": _lexicon_from_format_1(old["vocabulary_"]),
        "labels": {
            "labels": [old["classes_"][label] for label in order],
            "names": [(old.get("label_names_") or old["classes_"])[label] for label in order],
            "form": old.get("label_form_", "topics"),
            "topics_per_label": topics_per_label,
            "background_topics": background,
            "chosen": [n for n in order if kind == "LDA" and old["classes_"][n] != f"topic {n}"],
        },
        "topics": {
            "counts": [old["topic_term_counts_"][topic_order].T, old["topic_frequency_"]],
            "alpha": old["alpha_"],
            "beta": old["beta_"],
            "weighting": [settings["term_weighting"], settings["eta"], settings["gamma"]],
            "dependencies": dependencies,
            "term_lists": old.get("correlations_"),
        },
        "scorer_name": scorer,
        "scorer_state": _ranker_from_format_1(scorer_state, order)
        if scorer == "ranker"
        else scorer_state,
        "record": {
            "n_texts": old["n_documents_"],
            "fingerprints": [old["fingerprints_"], np.zeros(0, np.uint32)],
            "support": _support_from_format_1(old, order),
            "perplexity_curve": old["perplexity_curve_"],
            "n_sweeps": old["n_sweeps_"],
            "log_likelihood": old["log_likelihood_"],
            "examples": old["label_counts_"][order] if supervised else np.zeros(0),
            "figures": metrics,
            "residuals": old.get("errors_") and _residuals_from_format_1(old, order),
            "search_curve": old.get("search_curve_", []),
        },
    }


def _lexicon_from_format_1(stored: State) -> State:
    old = dict(stored)
    match_prefixes = old.pop("match_prefixes")
    matchable = (old["word_terms"] < old["n_topical"]) & match_prefixes
    inflections = Inflections.learn(old["words"], old["languages"], matchable)
    return old | {"inflections": inflections, "tokenizer_version": 1}


def _support_from_format_1(old: State, order: np.ndarray) -> list[object]:
    """Estimate how many texts of each label hold each term, which format 1 did not store.

    The estimate is the least of three upper bounds: the term's tokens in the label, the term's
    texts, and the label's texts.
    """
    document_counts, tokens = old["vocabulary_"]["document_counts"], old["topic_term_counts_"]
    if "label_form_" not in old:
        return [document_counts, tokens[:0]]
    topics_per_label = old["settings_"]["topics_per_label"]
    by_label = reduce(
        add, (tokens[order * topics_per_label + part] for part in range(topics_per_label))
    ).tocoo()
    bounds = np.minimum(document_counts[by_label.col], old["label_counts_"][order][by_label.row])
    by_label.data = np.minimum(np.ceil(by_label.data), bounds).astype(np.int32)
    return [document_counts, by_label.tocsr()]


def _residuals_from_format_1(old: State, order: np.ndarray) -> list[object]:
    """Rebuild the sums in `Residuals` from the probabilities' means and variances.

    Format 1 stored those for the texts with each label, and for the texts without it.
    """
    errors, n_texts, n_true = old["errors_"], old["n_documents_"], old["label_counts_"]
    negative_mean, positive_mean = errors["baseline"], errors["baseline"] + errors["separation"]
    predicted = n_true * positive_mean + (n_texts - n_true) * negative_mean
    squares = n_true * (positive_mean**2 + errors["positive_variance"]) + (n_texts - n_true) * (
        negative_mean**2 + errors["negative_variance"]
    )
    squares = np.minimum(squares, predicted)
    sums = (
        n_true,
        predicted,
        squares,
        np.maximum(n_true - 2 * n_true * positive_mean + squares, 0),
        0 * n_true,
    )
    return [n_texts, *(by_label[order] for by_label in sums)]


def _ranker_from_format_1(old: State, order: np.ndarray) -> State:
    tables = {
        name: table if name == "scale" else table[..., order]
        for name, table in old["tables"].items()
    }
    by_input = {
        name: old["network"][name][_FORMAT_1_INPUTS] for name in ("low", "high", "first", "direct")
    }
    return {
        "units": {"n_terms": old["n_terms"], "pairs": old["pairs"], "early_words": old["leads"]},
        "depth": old["depth"],
        "blend": [{"margin": 1.0}],
        "signals": {
            "margin": {name: tables[name] for name in ("scale", "weights", "intercepts")},
            "keywords": {"table": tables["keywords"], "strength": tables["strength"]},
            "precision": {"table": tables["precisions"]},
            "topic_cosine": {},
            "topic_ratio": {},
            "cooccurrence": {"table": tables["companions"][order]},
            "label_frequency": {"texts": tables["examples"]},
            "text_length": {},
        },
        "network": old["network"] | by_input,
        "choice": list(old["choice"].values()),
        "unlisted": old["unlisted"],
        "usual": np.zeros(3, np.float32),  # every text counts as familiar
        "trained": tables["examples"] > 0,
    }


def from_format_2(old: State) -> State:
    """Format 3 holds the same numbers under plainer names, and names the stacker's features."""
    state = _renamed(old, scorer_state="scorer_params", reading="schema")
    state["record"] = _renamed(old["record"], figures="metrics", named="has_name")
    if not isinstance(state["record"].get("has_name"), np.ndarray):
        state["record"]["has_name"] = None  # An unsupervised model held False here.
    scorer = old["scorer_state"]
    if old["scorer_name"] == "ranker":
        state["scorer_params"] = _ranker_from_format_2(scorer)
    elif scorer:  # The cosine and posterior scorers had a curve, and the others nothing.
        slope, intercept = scorer["logistic"]
        max_labels = scorer["choice"][2]
        state["scorer_params"] = {"slope": slope, "intercept": intercept, "max_labels": max_labels}
    return state


def _ranker_from_format_2(old: State) -> State:
    signals = dict(old["signals"])
    if "names" in signals:
        signals["names"] = _renamed(
            signals["names"], facts="phrase_features", handicap="no_example_boost"
        )
    # A zero-shot model's keyword rule was written as a network's weights, and still works as one.
    network = _renamed(
        old["network"], first="hidden_weights", offsets="hidden_biases", second="output_weights",
        direct="skip_weights",
    )  # fmt: skip
    features = (_FORMAT_2_FEATURES[part] for part in ["linear", *signals])
    network["feature_names"] = " ".join(features).split()
    weights, *offset = old["blend"]  # A model from format 1 has no offset.
    return {
        "ngrams": _renamed(old["units"], early_words="favour_early_words"),
        "signals": signals,
        "known_labels": old["trained"],
        "shortlist_size": old["depth"],
        "linear": {
            "weights": _renamed(weights, names_alone="names_without_examples"),
            "offset": offset[0] if offset else 0.0,
        },
        "stacker": {"prior": {}, "network": network},
        "thresholds": {
            "rule": old["choice"],
            "typical_minimums": old["usual"],
            "unlisted_probability": old["unlisted"],
        },
    }


def _renamed(state: State, **new_names: str) -> State:
    return {new_names.get(key, key): value for key, value in state.items()}


MIGRATIONS = {1: from_format_1, 2: from_format_2}
