"""The one Gibbs sampler. A model only states a `Problem`; see docs/architecture.md."""
