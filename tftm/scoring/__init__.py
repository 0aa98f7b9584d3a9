"""From counts to scores, in tf ops: Φ, TF-ITF, cosine ranking and inference for new texts."""
