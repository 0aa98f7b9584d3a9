"""The topic models. Each states a problem for the sampler and turns its counts into topics."""
