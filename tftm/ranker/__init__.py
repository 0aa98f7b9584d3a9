"""The default scorer, a stacked ensemble much like scikit-learn's `StackingClassifier`.

1. *Signals* are the base models: a linear SVM, the topics, matches with labels' names and others.
2. The *linear stacker* adds up their *base scores*. A text's best labels form its *shortlist*.
3. The *stacker* turns named features of each shortlisted label into a probability.
4. The *decision* step chooses how many labels a text gets, or abstains.

Steps 2 to 4 are fitted on out-of-fold scores. `training/supervised.py` calls the stages of a fit in
order, and `inference/ranker_scorer.py` scores new texts.
"""
