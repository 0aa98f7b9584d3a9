"""Figures that say how good a model is: label metrics, topic coherence and prevalence."""
