"""The learned ranker: signals from tables, a shortlist, and a small model shared by all labels."""
