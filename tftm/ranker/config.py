"""Every tuned number of the ranker's fit. They were chosen on folds of training data.

Changing one changes new models only. The few constants that scoring uses, such as the weight of a
text's first words, stand beside their code, because changing those would change saved models too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tftm.data.splits import N_FOLDS


@dataclass(frozen=True, kw_only=True)
class RankerConfig:
    # Holding texts out. A large corpus holds out only as many folds as the stacker needs.
    n_folds: int = N_FOLDS
    texts_per_fold: int = 8000  # A corpus that would have larger folds gets more of them.
    min_held_out_texts: int = 2000
    min_held_out_examples: int = 5000  # An example is one label of one text.
    min_groups: int = 100  # With fewer groups, folds differ so much that all are held out.

    # The shortlist is the longer of these two. It holds all labels, if they are not many more.
    min_shortlist: int = 16
    shortlist_per_true_label: int = 5

    # A thesaurus is a vocabulary with many labels, most of which have only a name. Texts match
    # many names by chance, so the stacker needs more candidates, examples and steps.
    thesaurus_labels: int = 5000
    thesaurus_shortlist: int = 60
    thesaurus_held_out_examples: int = 15_000
    thesaurus_network_steps: int = 2000
    max_names_to_train_on: int = 50_000  # With more, names of labels with no example are left out.

    # Features of a text: its terms, pairs of adjacent terms, and terms' prefixes.
    min_pair_texts: int = 4  # A rarer pair predicts little, and may quote a private text.
    max_pairs: int = 500_000
    pair_weight: float = 0.6
    prefix_lengths: tuple[int, ...] = (5, 7)  # At 4, "hopeless" would share weights with "hope".
    prefix_weight: float = 0.65
    favour_early_words: bool = True

    # Associations between features and labels.
    keywords_per_label: int = 60
    association_discount: float = (
        0.3  # It is taken off each count of texts, as rare counts mislead.
    )
    count_smoothing: float = 2.0  # So many texts are added to the denominator of a proportion.
    partners_per_label: int = 100  # The co-occurrence signal keeps so many other labels.

    # The SVM's features are scaled by idf ** idf_power × best association ** association_power.
    idf_power: float = 0.7
    association_power: float = 0.65
    min_feature_value: float = 0.045  # Smaller ones are half of the solver's work, and add nothing.
    svm_c: float = 0.6
    svm_epochs: int = 4
    svm_steps: int = 8  # Gradient steps on one block of texts.
    # With more labels than this, they are solved in clusters, each on a sample of the negatives.
    svm_max_joint_labels: int = 192
    svm_cluster_size: int = 32
    svm_coarse_steps: int = 5  # On a sample of a large corpus, more steps gain nothing.
    svm_hard_negatives: int = 12  # A label gets these, and the next for each of its positives.
    svm_hard_negatives_per_positive: int = 4
    svm_random_negatives: int = 256
    # Pruning keeps the model small. A label may keep its share of the total, or the minimum, and
    # some more weights for each example.
    svm_min_weight: float = 0.05
    svm_total_weights: int = 3_000_000
    svm_min_weights_per_label: int = 100
    svm_weights_per_example: int = 8

    # A name's precision is smoothed towards that of all names, and that towards a prior.
    name_prior_precision: float = 0.5
    name_prior_strength: float = 10.0  # This and the next are numbers of matches.
    name_smoothing: float = 2.0
    name_examples_scale: float = 10.0  # Sets how far names make up for a label's lack of examples.

    # The encoder's signal.
    centring: float = 0.7  # This much of the mean vector is taken off each vector.
    centring_smoothing: float = 10.0  # The mean of few texts is shrunk, or it would erase them.
    unlabelled_vector_weight: float = 0.4
    ridge_alpha: float = 0.15
    ridge_max_random_features: int = 4096
    ridge_total_weights: int = 4_000_000
    ridge_max_rows: int = 12_000
    ridge_hinge_steps: int = 5  # They move least squares towards the squared hinge loss.
    ridge_max_hinge_labels: int = 256  # With more labels, those steps are too slow.

    # Self-training on unlabelled texts.
    self_training_rounds: int = 3
    zero_shot_rounds: int = 5
    pseudo_label_candidates: int = 8
    pseudo_label_sharpening: float = 1.5
    pseudo_label_balance: float = 0.3  # At 1, each label would get exactly its expected share.
    confident_share: float = 0.6  # Less certain texts would make a topic drift, so are not sampled.
    topic_candidates: int = 3  # An unlabelled text may use the topics of so many labels.
    unlabelled_alpha_total: float = 0.3
    unlabelled_token_weight: float = 0.5
    tokens_per_name_word: int = 5  # These fixed tokens keep a topic near its label's name.

    # The linear stacker's prior: a weight in log odds for every base score.
    word_score_weights: Mapping[str, float] = field(
        default_factory=lambda: {
            "margin": 1.5,
            "topic_cosine": 10.0,
            "keywords": 0.3,
            "names": 2.0,
            "names_without_examples": 10.0,
        }
    )
    encoder_score_weights: Mapping[str, float] = field(
        default_factory=lambda: {"name_vector": 1.5, "centre": 8.0, "kernel": 2.0}
    )
    frequency_score_weights: Mapping[str, float] = field(
        default_factory=lambda: {"label_prior": 0.7, "label_examples": -0.4}
    )
    word_share_with_encoder: float = 0.35  # The word scores' weights are multiplied by this.
    log_weight_std: float = 0.6  # The prior on a weight is log-normal, so it stays positive.
    frequency_weight_std: float = 0.4  # These may change sign, so their prior is normal.
    linear_stacker_texts: int = 2500  # It has few weights, so a sample is enough to fit it.
    linear_stacker_pairs: int = 100_000  # Pairs of a text and a candidate label.
    linear_stacker_min_candidates: int = 40

    # The stacker's prior raises a label if the text holds one of its keywords. It does so only in
    # a zero-shot fit, because with even 30 labelled texts the network weighs keywords better.
    keyword_prior_with_labels: bool = False
    keyword_log_odds: float = 7.0
    keyword_min_coverage: float = 0.7
    # A keyword was chosen to find its label's texts, but the label's own name was not. It counts
    # for little, and for nothing beside an encoder, which reads names better.
    own_name_discount: float = 0.25

    # The stacker's network. Its penalty is the precision of a Gaussian prior on the weights.
    hidden_units: int = 24
    batch_size: int = 512
    learning_rate: float = 0.02
    network_steps: int = 600
    network_penalty: float = 10.0
    partial_network_steps: int = 1000  # These two apply if only some folds are held out.
    partial_network_penalty: float = 5.0

    # The decision.
    prior_threshold: float = 0.35
    threshold_penalty: float = 10.0  # F1 is noisy on few texts, so other thresholds must earn it.
    abstain_share: float = (
        0.025  # So many ordinary texts may go unlabelled, to spare off-topic ones.
    )
    atypical_share: float = 0.05  # So many training texts count as out of distribution.
    atypical_share_with_encoder: float = 0.04

    # The decision with no labelled text, when nothing can be fitted.
    zero_shot_threshold: float = 0.6
    zero_shot_max_labels: int = 5
    zero_shot_min_rise: float = 0.8  # A label must beat its log odds for an empty text by this.
    zero_shot_sample: int = 1000  # So many unlabelled texts show what scores are ordinary.
    zero_shot_unlisted_probability: float = 0.01


DEFAULT_CONFIG = RankerConfig()
