checkpoint_seconds: 0
recognition:
  features: {trials: 4}
  size: {trials: 2}
transfer:
  model: {width: 16, steps: 128, batch_size: 8}  # long enough to be caught at it
  search: {trials: 1}  # with a rival, it might be stopped for its score before it could go on
  judge: {steps: 10, identities: 20}
