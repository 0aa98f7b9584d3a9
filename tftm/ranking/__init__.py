"""The learned ranker: signals from tables, a shortlist, and one small model shared by all labels."""
