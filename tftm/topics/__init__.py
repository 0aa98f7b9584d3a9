"""The topic models. Each states a problem for the sampler, and makes topics of its counts."""
