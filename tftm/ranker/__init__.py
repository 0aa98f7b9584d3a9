"""The default scorer, a stacked ensemble much like scikit-learn's `StackingClassifier`.

A text is scored in three layers:

- The *base model* is a set of *signals*: a linear SVM, the Gibbs-sampled topics, matches with the
  labels' names, and others. A *linear stacker* adds up their *base scores* for every label, and a
  text's best labels form its *shortlist*.
- The *stacker* turns the signals' named features of each shortlisted label into a probability.
- The *decision* chooses how many labels the text gets, or abstains.

The base model learns from the labelled texts, and by self-training from any unlabelled ones. All
that follows it is fitted on out-of-fold scores. `training/supervised.py` calls the stages of a fit
in order, and `inference/ranker_scorer.py` scores new texts.
"""
