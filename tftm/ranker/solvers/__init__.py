"""General solvers for the ranker's signals. They know nothing of texts."""
