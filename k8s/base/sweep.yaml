# What the RayJob searches. docs/sweeps.md has the keys, and tune_configs/ has examples.
recognition:
  features: {trials: 64}
transfer:
  search: {trials: 32}
