"""The collapsed Gibbs sampler that all topic models share.

A model states a `Problem`, `lay_out` arranges it in tables, and a `Chain` samples it. The docstring
of `sweep` defines blocks, shards, parts, cells and bands. Equation numbers refer to the paper in
docs/paper.md, and docs/architecture.md explains how XLA shapes this code.
"""
