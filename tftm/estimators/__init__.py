"""The public estimators: scikit-learn's interface over `training` and `inference`."""
