"""Turning strings into words, and words into term ids.

A word is a spelling, such as "nurses". A term is what the models count, and the words with one stem
or lemma share a term. `fit_lexicon` learns the table from words to terms, and `Lexicon` applies it
to new texts.
"""
